CREATE SCHEMA cockpit;
CREATE TABLE cockpit.attempts (
    thread integer NOT NULL,
    job text NOT NULL,
    token text NOT NULL
);
CREATE TABLE cockpit.events (
    thread integer NOT NULL,
    seq bigint NOT NULL,
    kind text NOT NULL,
    body text NOT NULL
);
CREATE TABLE cockpit.format (
    version integer NOT NULL
);
CREATE TABLE cockpit.inbox (
    thread integer NOT NULL,
    id bigint NOT NULL,
    token text NOT NULL,
    is_command boolean NOT NULL,
    body text NOT NULL
);
CREATE SEQUENCE cockpit.inbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE cockpit.inbox_id_seq OWNED BY cockpit.inbox.id;
CREATE TABLE cockpit.steps (
    thread integer NOT NULL,
    id text NOT NULL,
    kind text NOT NULL,
    input_hashes text NOT NULL,
    result text NOT NULL,
    after_failures text NOT NULL,
    place bigint NOT NULL,
    key text GENERATED ALWAYS AS (md5(id)) STORED NOT NULL
);
CREATE SEQUENCE cockpit.steps_place_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE cockpit.steps_place_seq OWNED BY cockpit.steps.place;
CREATE TABLE cockpit.threads (
    id integer NOT NULL,
    uuid text NOT NULL,
    name text NOT NULL,
    root text NOT NULL,
    settings text NOT NULL,
    used double precision NOT NULL,
    writer text
);
CREATE SEQUENCE cockpit.threads_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE cockpit.threads_id_seq OWNED BY cockpit.threads.id;
CREATE TABLE cockpit.workers (
    id text NOT NULL,
    name text NOT NULL,
    root text NOT NULL,
    team text NOT NULL,
    parts text NOT NULL,
    model text NOT NULL,
    ready boolean DEFAULT false NOT NULL,
    dead boolean DEFAULT false NOT NULL,
    beat timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE ONLY cockpit.inbox ALTER COLUMN id SET DEFAULT nextval('cockpit.inbox_id_seq'::regclass);
ALTER TABLE ONLY cockpit.steps ALTER COLUMN place SET DEFAULT nextval('cockpit.steps_place_seq'::regclass);
ALTER TABLE ONLY cockpit.threads ALTER COLUMN id SET DEFAULT nextval('cockpit.threads_id_seq'::regclass);
INSERT INTO cockpit.attempts VALUES (1, '676ef496040f07e4', '774101e2866f');
INSERT INTO cockpit.attempts VALUES (1, '147b6b33818e0cd6', '282fe40138bf');
INSERT INTO cockpit.attempts VALUES (1, 'b10abb6fed66ff33', '5ef74550dadc');
INSERT INTO cockpit.attempts VALUES (1, '0a828dc3525046c3', '44f3d66ad1b3');
INSERT INTO cockpit.attempts VALUES (1, 'a1f54ec63d10f8b4', '99393f7e8095');
INSERT INTO cockpit.attempts VALUES (1, '971a3e9d0ffd35de', '71ad56eb75fb');
INSERT INTO cockpit.attempts VALUES (1, '8f03edc71e484e1c', '5f09e351f791');
INSERT INTO cockpit.attempts VALUES (1, 'b2255c87ba0dda2f', 'cd852b12eb7a');
INSERT INTO cockpit.attempts VALUES (1, '704d106420518d29', '3f89f2201999');
INSERT INTO cockpit.events VALUES (1, 1, 'RunStarted', '{"author":"notice","time":1798215306.5325274,"seq":1,"step":"1/notice","hidden":["router"]}');
INSERT INTO cockpit.events VALUES (1, 2, 'MessageDone', '{"author":"notice","time":1798215306.5325947,"seq":2,"step":"1/notice#prompt","mark":"209a47b2106ebe8d","message":{"id":"209a47b2106ebe8d","role":"user","author":"user","text":"Plan the notice."}}');
INSERT INTO cockpit.events VALUES (1, 4, 'ModelCalled', '{"author":"router","time":1798215306.5386362,"seq":4,"step":"1/notice/1:router#1","kept":0,"added":["209a47b2106ebe8d"],"message_id":"dc59f21e3c1fdf41","instruction":"Say where this goes."}');
INSERT INTO cockpit.events VALUES (1, 5, 'Progress', '{"author":"router","time":1798215306.6029968,"seq":5,"step":"1/notice/1:router","note":"waiting for the model","worker":"one"}');
INSERT INTO cockpit.events VALUES (1, 6, 'Delta', '{"author":"router","time":1798215306.6030884,"seq":6,"step":"1/notice/1:router#1","message_id":"dc59f21e3c1fdf41","text":"Noted."}');
INSERT INTO cockpit.events VALUES (1, 7, 'MessageDone', '{"author":"router","time":1798215306.6151586,"seq":7,"step":"1/notice/1:router#1","mark":"dc59f21e3c1fdf41","message":{"id":"dc59f21e3c1fdf41","role":"assistant","author":"router","text":"Noted.","usage":{"input_tokens":7,"output_tokens":1}}}');
INSERT INTO cockpit.events VALUES (1, 8, 'StateUpdated', '{"author":"router","time":1798215306.615366,"seq":8,"step":"1/notice/1:router","mark":"1b2057dd984e94c2","values":{"route":"Noted."}}');
INSERT INTO cockpit.events VALUES (1, 9, 'ChildStarted', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798215306.6156492,"seq":9,"step":"1/notice/2:research/1:history","mark":"7199c32dd57b5041","name":"history"}');
INSERT INTO cockpit.events VALUES (1, 10, 'ChildStarted', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798215306.61576,"seq":10,"step":"1/notice/2:research/2:numbers","mark":"835906a81587ebaa","name":"numbers"}');
INSERT INTO cockpit.events VALUES (1, 11, 'ModelCalled', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798215306.6228964,"seq":11,"step":"1/notice/2:research/1:history#1","kept":0,"added":["209a47b2106ebe8d","dc59f21e3c1fdf41"],"message_id":"22d9b5ff05f411cb","instruction":"Find the history.","tools":["task"]}');
INSERT INTO cockpit.events VALUES (1, 12, 'ModelCalled', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798215306.6231585,"seq":12,"step":"1/notice/2:research/2:numbers#1","kept":0,"added":["209a47b2106ebe8d","dc59f21e3c1fdf41"],"message_id":"3d5a4b1e7e07716d","instruction":"Find the numbers.","tools":["ask"]}');
INSERT INTO cockpit.events VALUES (1, 13, 'Progress', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798215306.6735008,"seq":13,"step":"1/notice/2:research/1:history","note":"waiting for the model","worker":"one"}');
INSERT INTO cockpit.events VALUES (1, 14, 'MessageDone', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798215306.6810243,"seq":14,"step":"1/notice/2:research/1:history#1","mark":"22d9b5ff05f411cb","message":{"id":"22d9b5ff05f411cb","role":"assistant","author":"history","tool_calls":[{"id":"call_22d9b5ff05f411cb_0","name":"task","args":{"subagent_type":"archivist","description":"Who explained tides?"}}],"usage":{"input_tokens":9}}}');
INSERT INTO cockpit.events VALUES (1, 15, 'ChildStarted', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798215306.692653,"seq":15,"step":"1/notice/2:research/1:history/2:archivist","mark":"0cf6a7a12618fbd8","name":"archivist","call_id":"call_22d9b5ff05f411cb_0"}');
INSERT INTO cockpit.events VALUES (1, 16, 'MessageDone', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798215306.6927564,"seq":16,"step":"1/notice/2:research/1:history/2:archivist","mark":"e2114718813d79da","message":{"id":"e2114718813d79da","role":"user","author":"history","text":"Who explained tides?"}}');
INSERT INTO cockpit.events VALUES (1, 17, 'ModelCalled', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798215306.6987164,"seq":17,"step":"1/notice/2:research/1:history/2:archivist#1","kept":0,"added":["e2114718813d79da"],"message_id":"2a98aeccdaa1dec6","instruction":"Search the archive."}');
INSERT INTO cockpit.events VALUES (1, 18, 'Progress', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798215306.7694392,"seq":18,"step":"1/notice/2:research/2:numbers","note":"waiting for the model","worker":"one"}');
INSERT INTO cockpit.events VALUES (1, 19, 'Delta', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798215306.769532,"seq":19,"step":"1/notice/2:research/2:numbers#1","message_id":"3d5a4b1e7e07716d","thinking":"The gauge knows."}');
INSERT INTO cockpit.events VALUES (1, 20, 'Progress', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798215306.769823,"seq":20,"step":"1/notice/2:research/1:history/2:archivist","note":"waiting for the model","worker":"one"}');
INSERT INTO cockpit.events VALUES (1, 21, 'Delta', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798215306.7698405,"seq":21,"step":"1/notice/2:research/1:history/2:archivist#1","message_id":"2a98aeccdaa1dec6","text":"Noted."}');
INSERT INTO cockpit.events VALUES (1, 22, 'MessageDone', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798215306.7817605,"seq":22,"step":"1/notice/2:research/2:numbers#1","mark":"3d5a4b1e7e07716d","message":{"id":"3d5a4b1e7e07716d","role":"assistant","author":"numbers","thinking":"The gauge knows.","tool_calls":[{"id":"call_3d5a4b1e7e07716d_0","name":"ask","args":{"agent":"gauge","name":"fundy","message":"The range?"}}],"usage":{"input_tokens":9,"output_tokens":3}}}');
INSERT INTO cockpit.events VALUES (1, 23, 'MessageDone', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798215306.7856972,"seq":23,"step":"1/notice/2:research/1:history/2:archivist#1","mark":"2a98aeccdaa1dec6","message":{"id":"2a98aeccdaa1dec6","role":"assistant","author":"archivist","text":"Noted.","usage":{"input_tokens":6,"output_tokens":1}}}');
INSERT INTO cockpit.events VALUES (1, 24, 'ChildEnded', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798215306.785917,"seq":24,"step":"1/notice/2:research/1:history/2:archivist","mark":"1f6aab5620a90c15","ending":"complete","result":"Noted."}');
INSERT INTO cockpit.events VALUES (1, 25, 'MessageDone', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798215306.7861326,"seq":25,"step":"1/notice/2:research/1:history#2","mark":"e00ba9cd97080dad","message":{"id":"e00ba9cd97080dad","role":"tool","author":"task","text":"Noted.","tool_call_id":"call_22d9b5ff05f411cb_0"}}');
INSERT INTO cockpit.events VALUES (1, 26, 'AgentCreated', '{"branch":[["retained","gauge","fundy",0]],"time":1798215306.7903345,"seq":26}');
INSERT INTO cockpit.events VALUES (1, 27, 'ChildStarted', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798215306.79074,"seq":27,"step":"1/@f306b7f1-cf2b-5fd2-8384-6ac99d484113/715abcdaac3f4379:gauge","mark":"9600a963ba9a02eb","name":"gauge"}');
INSERT INTO cockpit.events VALUES (1, 28, 'MessageDone', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798215306.790824,"seq":28,"step":"1/@f306b7f1-cf2b-5fd2-8384-6ac99d484113/715abcdaac3f4379:gauge","mark":"eb74dba3eb4161ad","message":{"id":"eb74dba3eb4161ad","role":"user","author":"numbers","text":"The range?"}}');
INSERT INTO cockpit.events VALUES (1, 39, 'MessageDone', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798215306.913993,"seq":39,"step":"1/notice/2:research/2:numbers#2","mark":"715abcdaac3f4379","message":{"id":"715abcdaac3f4379","role":"tool","author":"ask","text":"Noted.","tool_call_id":"call_3d5a4b1e7e07716d_0"}}');
INSERT INTO cockpit.events VALUES (1, 43, 'MessageDone', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798215307.0018427,"seq":43,"step":"1/notice/2:research/2:numbers#3","mark":"50880634fcdab999","message":{"id":"50880634fcdab999","role":"assistant","author":"numbers","text":"About 16 m.","usage":{"input_tokens":10,"output_tokens":3}}}');
INSERT INTO cockpit.events VALUES (1, 44, 'ChildEnded', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798215307.001993,"seq":44,"step":"1/notice/2:research/2:numbers","mark":"0492537f619626f1","ending":"complete","result":"About 16 m."}');
INSERT INTO cockpit.events VALUES (1, 45, 'Joined', '{"author":"research","time":1798215307.0020947,"seq":45,"step":"1/notice/2:research","mark":"1053f9f4e2e73b97","group":[["group","research","",0]],"findings":[{"id":"447c1ddaeaf4dc83","author":"history","text":"Newton did."},{"id":"50880634fcdab999","author":"numbers","text":"About 16 m."}]}');
INSERT INTO cockpit.events VALUES (1, 49, 'MessageDone', '{"author":"editor","time":1798215307.0632484,"seq":49,"step":"1/notice/3:polish/1:editor#1","mark":"63483292bd0255d1","message":{"id":"63483292bd0255d1","role":"assistant","author":"editor","text":"yes","usage":{"input_tokens":18,"output_tokens":1}}}');
INSERT INTO cockpit.events VALUES (1, 50, 'StateUpdated', '{"author":"editor","time":1798215307.0633938,"seq":50,"step":"1/notice/3:polish/1:editor","mark":"f26c5ef732bc561e","values":{"good":"yes"}}');
INSERT INTO cockpit.events VALUES (1, 53, 'MessageDone', '{"author":"publisher","time":1798215307.151607,"seq":53,"step":"1/notice/4:publisher#1","mark":"a5ad04b03fa59492","message":{"id":"a5ad04b03fa59492","role":"assistant","author":"publisher","tool_calls":[{"id":"call_a5ad04b03fa59492_0","name":"write_file","args":{"path":"notice.txt","content":"Spring tide \ud83c\udf0a"}}],"usage":{"input_tokens":19}}}');
INSERT INTO cockpit.events VALUES (1, 55, 'Idled', '{"time":1798215307.1897805,"seq":55}');
INSERT INTO cockpit.events VALUES (1, 29, 'ModelCalled', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798215306.8081267,"seq":29,"step":"1/notice/2:research/1:history#3","kept":2,"added":["22d9b5ff05f411cb","e00ba9cd97080dad"],"message_id":"447c1ddaeaf4dc83"}');
INSERT INTO cockpit.events VALUES (1, 30, 'ModelCalled', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798215306.819205,"seq":30,"step":"1/@f306b7f1-cf2b-5fd2-8384-6ac99d484113/715abcdaac3f4379:gauge#1","kept":0,"added":["eb74dba3eb4161ad"],"message_id":"184ecb970d15f807","instruction":"Keep the readings."}');
INSERT INTO cockpit.events VALUES (1, 31, 'Progress', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798215306.8995817,"seq":31,"step":"1/notice/2:research/1:history","note":"waiting for the model","worker":"one"}');
INSERT INTO cockpit.events VALUES (1, 32, 'Delta', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798215306.8996556,"seq":32,"step":"1/notice/2:research/1:history#3","message_id":"447c1ddaeaf4dc83","text":"Newton did."}');
INSERT INTO cockpit.events VALUES (1, 33, 'Progress', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798215306.8998618,"seq":33,"step":"1/@f306b7f1-cf2b-5fd2-8384-6ac99d484113/715abcdaac3f4379:gauge","note":"waiting for the model","worker":"one"}');
INSERT INTO cockpit.events VALUES (1, 34, 'Delta', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798215306.899889,"seq":34,"step":"1/@f306b7f1-cf2b-5fd2-8384-6ac99d484113/715abcdaac3f4379:gauge#1","message_id":"184ecb970d15f807","text":"Noted."}');
INSERT INTO cockpit.events VALUES (1, 35, 'MessageDone', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798215306.9043663,"seq":35,"step":"1/notice/2:research/1:history#3","mark":"447c1ddaeaf4dc83","message":{"id":"447c1ddaeaf4dc83","role":"assistant","author":"history","text":"Newton did.","usage":{"input_tokens":10,"output_tokens":2}}}');
INSERT INTO cockpit.events VALUES (1, 36, 'ChildEnded', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798215306.9045305,"seq":36,"step":"1/notice/2:research/1:history","mark":"9b5a2447966e5337","ending":"complete","result":"Newton did."}');
INSERT INTO cockpit.events VALUES (1, 37, 'MessageDone', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798215306.9082854,"seq":37,"step":"1/@f306b7f1-cf2b-5fd2-8384-6ac99d484113/715abcdaac3f4379:gauge#1","mark":"184ecb970d15f807","message":{"id":"184ecb970d15f807","role":"assistant","author":"gauge","text":"Noted.","usage":{"input_tokens":5,"output_tokens":1}}}');
INSERT INTO cockpit.events VALUES (1, 38, 'ChildEnded', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798215306.9084144,"seq":38,"step":"1/@f306b7f1-cf2b-5fd2-8384-6ac99d484113/715abcdaac3f4379:gauge","mark":"df587c3dd9ab9827","ending":"complete","result":"Noted."}');
INSERT INTO cockpit.events VALUES (1, 40, 'ModelCalled', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798215306.9188094,"seq":40,"step":"1/notice/2:research/2:numbers#3","kept":2,"added":["3d5a4b1e7e07716d","715abcdaac3f4379"],"message_id":"50880634fcdab999"}');
INSERT INTO cockpit.events VALUES (1, 41, 'Progress', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798215306.9913764,"seq":41,"step":"1/notice/2:research/2:numbers","note":"waiting for the model","worker":"one"}');
INSERT INTO cockpit.events VALUES (1, 42, 'Delta', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798215306.99144,"seq":42,"step":"1/notice/2:research/2:numbers#3","message_id":"50880634fcdab999","text":"About 16 m."}');
INSERT INTO cockpit.events VALUES (1, 46, 'ModelCalled', '{"author":"editor","time":1798215307.0073884,"seq":46,"step":"1/notice/3:polish/1:editor#1","kept":0,"added":["209a47b2106ebe8d","dc59f21e3c1fdf41","447c1ddaeaf4dc83","50880634fcdab999"],"message_id":"63483292bd0255d1","instruction":"Is Noted. good?"}');
INSERT INTO cockpit.events VALUES (1, 47, 'Progress', '{"author":"editor","time":1798215307.0572553,"seq":47,"step":"1/notice/3:polish/1:editor","note":"waiting for the model","worker":"one"}');
INSERT INTO cockpit.events VALUES (1, 48, 'Delta', '{"author":"editor","time":1798215307.0573325,"seq":48,"step":"1/notice/3:polish/1:editor#1","message_id":"63483292bd0255d1","text":"yes"}');
INSERT INTO cockpit.events VALUES (1, 51, 'ModelCalled', '{"author":"publisher","time":1798215307.0702813,"seq":51,"step":"1/notice/4:publisher#1","kept":0,"added":["209a47b2106ebe8d","dc59f21e3c1fdf41","447c1ddaeaf4dc83","50880634fcdab999","63483292bd0255d1"],"message_id":"a5ad04b03fa59492","instruction":"Publish.","tools":["write_file"]}');
INSERT INTO cockpit.events VALUES (1, 52, 'Progress', '{"author":"publisher","time":1798215307.1472025,"seq":52,"step":"1/notice/4:publisher","note":"waiting for the model","worker":"one"}');
INSERT INTO cockpit.events VALUES (1, 54, 'Asked', '{"author":"publisher","time":1798215307.160127,"seq":54,"step":"1/notice/4:publisher#2!approval0","question_id":"5f0628be","question":"Run write_file?","kind":"approval","args":{"path":"notice.txt","content":"Spring tide \ud83c\udf0a"},"call_id":"call_a5ad04b03fa59492_0"}');
INSERT INTO cockpit.format VALUES (1);
INSERT INTO cockpit.inbox VALUES (1, 1, '4ad109f0-2965-43f8-834e-b52b3ebf56ad', true, '{"do":"send","text":"Plan the notice.","answers":{}}');
INSERT INTO cockpit.inbox VALUES (1, 2, '304ec0e5-fd54-41db-8204-ff9039fc4f87', false, '[["676ef496040f07e4","774101e2866f","began","one"],["676ef496040f07e4","774101e2866f","delta","Noted.",""],["676ef496040f07e4","","done",{"value":{"text":"Noted.","usage":{"input_tokens":7,"output_tokens":1}}}]]');
INSERT INTO cockpit.inbox VALUES (1, 3, '684e2b35-3862-41ed-8bc6-c98e850649da', false, '[["147b6b33818e0cd6","282fe40138bf","began","one"],["147b6b33818e0cd6","","done",{"value":{"tool_calls":[{"id":"","name":"task","args":{"subagent_type":"archivist","description":"Who explained tides?"}}],"usage":{"input_tokens":9}}}]]');
INSERT INTO cockpit.inbox VALUES (1, 4, 'e3dbec8f-8d9d-4ed7-a9e2-2258fcf7cdcf', false, '[["b10abb6fed66ff33","5ef74550dadc","began","one"],["b10abb6fed66ff33","5ef74550dadc","delta","","The gauge knows."],["0a828dc3525046c3","44f3d66ad1b3","began","one"],["0a828dc3525046c3","44f3d66ad1b3","delta","Noted.",""],["b10abb6fed66ff33","","done",{"value":{"thinking":"The gauge knows.","tool_calls":[{"id":"","name":"ask","args":{"agent":"gauge","name":"fundy","message":"The range?"}}],"usage":{"input_tokens":9,"output_tokens":3}}}]]');
INSERT INTO cockpit.inbox VALUES (1, 5, '57daede2-1a91-4d37-bfc3-d9c65c6310ca', false, '[["0a828dc3525046c3","","done",{"value":{"text":"Noted.","usage":{"input_tokens":6,"output_tokens":1}}}]]');
INSERT INTO cockpit.inbox VALUES (1, 6, '8ba99f0b-e372-4e58-9f15-a19f0a07600c', false, '[["a1f54ec63d10f8b4","99393f7e8095","began","one"],["a1f54ec63d10f8b4","99393f7e8095","delta","Newton did.",""],["971a3e9d0ffd35de","71ad56eb75fb","began","one"],["971a3e9d0ffd35de","71ad56eb75fb","delta","Noted.",""],["a1f54ec63d10f8b4","","done",{"value":{"text":"Newton did.","usage":{"input_tokens":10,"output_tokens":2}}}]]');
INSERT INTO cockpit.inbox VALUES (1, 7, '5d4f2581-167f-4280-bff2-b56aba595f1f', false, '[["971a3e9d0ffd35de","","done",{"value":{"text":"Noted.","usage":{"input_tokens":5,"output_tokens":1}}}]]');
INSERT INTO cockpit.inbox VALUES (1, 8, '99088c92-2a5a-404e-9b97-8da9fb1f388e', false, '[["8f03edc71e484e1c","5f09e351f791","began","one"],["8f03edc71e484e1c","5f09e351f791","delta","About 16 m.",""],["8f03edc71e484e1c","","done",{"value":{"text":"About 16 m.","usage":{"input_tokens":10,"output_tokens":3}}}]]');
INSERT INTO cockpit.inbox VALUES (1, 9, '0b7d1585-6e07-4978-845c-c36e08a2d71d', false, '[["b2255c87ba0dda2f","cd852b12eb7a","began","one"],["b2255c87ba0dda2f","cd852b12eb7a","delta","yes",""],["b2255c87ba0dda2f","","done",{"value":{"text":"yes","usage":{"input_tokens":18,"output_tokens":1}}}]]');
INSERT INTO cockpit.inbox VALUES (1, 10, '5f878263-2622-40ab-912d-cebbf03792b2', false, '[["704d106420518d29","3f89f2201999","began","one"],["704d106420518d29","","done",{"value":{"tool_calls":[{"id":"","name":"write_file","args":{"path":"notice.txt","content":"Spring tide \ud83c\udf0a"}}],"usage":{"input_tokens":19}}}]]');
INSERT INTO cockpit.steps VALUES (1, 'episode', 'flag', '{}', '"4ad109f0-2965-43f8-834e-b52b3ebf56ad"', '[]', 1, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, 'command/4ad109f0-2965-43f8-834e-b52b3ebf56ad', 'flag', '{}', '[null,3]', '[]', 2, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/1:router#1', 'done', '{"instruction":"206100b7f5f37485","tools":"e8f3cd298f474211","history":"abc3d8f7ecf6b72f"}', '{"text":"Noted.","thinking":"","tool_calls":[],"usage":{"input_tokens":7,"output_tokens":1,"cost":null},"native":null,"user_spoke":false}', '[]', 3, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/1:history#1', 'done', '{"instruction":"fd129ba578b8a82a","tools":"e5ab6e52f13e4400","history":"c7e185a39ebfe7d5"}', '{"text":"","thinking":"","tool_calls":[{"id":"","name":"task","args":{"subagent_type":"archivist","description":"Who explained tides?"},"malformed":null}],"usage":{"input_tokens":9,"output_tokens":0,"cost":null},"native":null,"user_spoke":false}', '[]', 4, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/1:history#2', 'note', '{"arguments":"566d4cf77a3678b9"}', 'null', '[]', 5, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/2:numbers#1', 'done', '{"instruction":"f616c0be4b41423e","tools":"47eea6afddba2040","history":"c7e185a39ebfe7d5"}', '{"text":"","thinking":"The gauge knows.","tool_calls":[{"id":"","name":"ask","args":{"agent":"gauge","name":"fundy","message":"The range?"},"malformed":null}],"usage":{"input_tokens":9,"output_tokens":3,"cost":null},"native":null,"user_spoke":false}', '[]', 6, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/1:history/2:archivist#1', 'done', '{"instruction":"a6feb35131a433f4","tools":"e8f3cd298f474211","history":"62c7b7e918f8a156"}', '{"text":"Noted.","thinking":"","tool_calls":[],"usage":{"input_tokens":6,"output_tokens":1,"cost":null},"native":null,"user_spoke":false}', '[]', 7, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/@f306b7f1-cf2b-5fd2-8384-6ac99d484113/715abcdaac3f4379:gauge!asked', 'flag', '{}', '["gauge:fundy","The range?","numbers","1/notice/2:research/2:numbers#2"]', '[]', 8, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/1:history#3', 'done', '{"instruction":"fd129ba578b8a82a","tools":"e5ab6e52f13e4400","history":"d5d2fcd53dff986b"}', '{"text":"Newton did.","thinking":"","tool_calls":[],"usage":{"input_tokens":10,"output_tokens":2,"cost":null},"native":null,"user_spoke":false}', '[]', 9, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/@f306b7f1-cf2b-5fd2-8384-6ac99d484113/715abcdaac3f4379:gauge#1', 'done', '{"instruction":"1db96cab6cf9fbad","tools":"e8f3cd298f474211","history":"18cd3bbca33a4fc8"}', '{"text":"Noted.","thinking":"","tool_calls":[],"usage":{"input_tokens":5,"output_tokens":1,"cost":null},"native":null,"user_spoke":false}', '[]', 10, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/@f306b7f1-cf2b-5fd2-8384-6ac99d484113/715abcdaac3f4379:gauge!ended', 'flag', '{}', '{"text":"Noted.","value":"Noted."}', '[]', 11, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/2:numbers#2', 'done', '{"agent":"1267aa12cce8c5a2","message":"008e18a8d5e9ee78"}', '{"result":{"text":"Noted.","value":"Noted."}}', '[]', 12, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/2:numbers#3', 'done', '{"instruction":"f616c0be4b41423e","tools":"47eea6afddba2040","history":"56f55af38db42412"}', '{"text":"About 16 m.","thinking":"","tool_calls":[],"usage":{"input_tokens":10,"output_tokens":3,"cost":null},"native":null,"user_spoke":false}', '[]', 13, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/3:polish/1:editor#1', 'done', '{"instruction":"2b56b4d4cbe1f01c","tools":"e8f3cd298f474211","history":"5a95f9f4b8a5dee8"}', '{"text":"yes","thinking":"","tool_calls":[],"usage":{"input_tokens":18,"output_tokens":1,"cost":null},"native":null,"user_spoke":false}', '[]', 14, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/4:publisher#1', 'done', '{"instruction":"17376acab00e739a","tools":"4f7a91343a9a2ccd","history":"e379a575c97e8cce"}', '{"text":"","thinking":"","tool_calls":[{"id":"","name":"write_file","args":{"path":"notice.txt","content":"Spring tide \ud83c\udf0a"},"malformed":null}],"usage":{"input_tokens":19,"output_tokens":0,"cost":null},"native":null,"user_spoke":false}', '[]', 15, DEFAULT);
INSERT INTO cockpit.threads VALUES (1, 'eef50bf2-d19d-4258-83bb-1d1422483e7b', 'notice', 'notice', '{"parts":{"limits":"86a6e9ab4ab41372","root":"1eba1b71d867f505","agent ''notice''":"52f5c028948eeb27","agent ''router''":"ef637a671eb62897","agent ''research''":"54a5dfa3ea3cbb6f","agent ''polish''":"f7c6fe90616dffa0","agent ''publisher''":"c662265817cc3038","agent ''history''":"124fbdac0d9269b7","agent ''numbers''":"5377b7ca38919985","agent ''editor''":"f16b897f19971289","agent ''archivist''":"bcbbe778c5136fa0","agent ''gauge''":"3097099124b0653d"},"model_name":"scripted model"}', 1798215306.4462101, '0bd457b5-a238-425e-abc9-aa8ba20bd975');
INSERT INTO cockpit.workers VALUES ('12426476-69f7-4c07-9ec9-3503bc4e890c', 'one', 'notice', '8bc9c9be5ef85610', '{"limits":"86a6e9ab4ab41372","root":"1eba1b71d867f505","agent ''notice''":"52f5c028948eeb27","agent ''router''":"ef637a671eb62897","agent ''research''":"54a5dfa3ea3cbb6f","agent ''polish''":"f7c6fe90616dffa0","agent ''publisher''":"c662265817cc3038","agent ''history''":"124fbdac0d9269b7","agent ''numbers''":"5377b7ca38919985","agent ''editor''":"f16b897f19971289","agent ''archivist''":"bcbbe778c5136fa0","agent ''gauge''":"3097099124b0653d"}', 'scripted model', true, false, '2026-12-25 16:15:10.737489+00');
SELECT pg_catalog.setval('cockpit.inbox_id_seq', 10, true);
SELECT pg_catalog.setval('cockpit.steps_place_seq', 15, true);
SELECT pg_catalog.setval('cockpit.threads_id_seq', 1, true);
ALTER TABLE ONLY cockpit.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (thread, job, token);
ALTER TABLE ONLY cockpit.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (thread, seq);
ALTER TABLE ONLY cockpit.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (thread, id);
ALTER TABLE ONLY cockpit.inbox
    ADD CONSTRAINT inbox_token_key UNIQUE (token);
ALTER TABLE ONLY cockpit.steps
    ADD CONSTRAINT steps_pkey PRIMARY KEY (thread, key);
ALTER TABLE ONLY cockpit.threads
    ADD CONSTRAINT threads_name_key UNIQUE (name);
ALTER TABLE ONLY cockpit.threads
    ADD CONSTRAINT threads_pkey PRIMARY KEY (id);
ALTER TABLE ONLY cockpit.threads
    ADD CONSTRAINT threads_uuid_key UNIQUE (uuid);
ALTER TABLE ONLY cockpit.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY cockpit.attempts
    ADD CONSTRAINT attempts_thread_fkey FOREIGN KEY (thread) REFERENCES cockpit.threads(id) ON DELETE CASCADE;
ALTER TABLE ONLY cockpit.events
    ADD CONSTRAINT events_thread_fkey FOREIGN KEY (thread) REFERENCES cockpit.threads(id) ON DELETE CASCADE;
ALTER TABLE ONLY cockpit.inbox
    ADD CONSTRAINT inbox_thread_fkey FOREIGN KEY (thread) REFERENCES cockpit.threads(id) ON DELETE CASCADE;
ALTER TABLE ONLY cockpit.steps
    ADD CONSTRAINT steps_thread_fkey FOREIGN KEY (thread) REFERENCES cockpit.threads(id) ON DELETE CASCADE;
