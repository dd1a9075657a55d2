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
INSERT INTO cockpit.attempts VALUES (1, '626a702c6ec3e6f3', 'bfa8544fc5c6');
INSERT INTO cockpit.attempts VALUES (1, '691cade024693480', 'f85890bcdfa4');
INSERT INTO cockpit.attempts VALUES (1, 'f1e5aea12e7b1bdc', 'e43ba9b93fb3');
INSERT INTO cockpit.attempts VALUES (1, 'b3080972378b2d6e', 'a8b8e6162ef3');
INSERT INTO cockpit.attempts VALUES (1, '87f2e8968f99ff02', 'a2d8a71b2899');
INSERT INTO cockpit.attempts VALUES (1, '042d53cd73de3727', '69e67e6162d1');
INSERT INTO cockpit.attempts VALUES (1, '4b3665b0f48f09fb', 'bd66079ffa83');
INSERT INTO cockpit.attempts VALUES (1, '64a84c55585e8992', 'b754937c2628');
INSERT INTO cockpit.attempts VALUES (1, '5735a26524931079', '43db90dc4209');
INSERT INTO cockpit.events VALUES (1, 1, 'RunStarted', '{"author":"notice","time":1798279990.145489,"seq":1,"step":"1/notice","hidden":["router"]}');
INSERT INTO cockpit.events VALUES (1, 2, 'MessageDone', '{"author":"notice","time":1798279990.1455653,"seq":2,"step":"1/notice#prompt","mark":"209a47b2106ebe8d","message":{"id":"209a47b2106ebe8d","role":"user","author":"user","text":"Plan the notice."}}');
INSERT INTO cockpit.events VALUES (1, 4, 'VisitStarted', '{"author":"notice","time":1798279990.1485672,"seq":4,"step":"1/notice","visit_id":"a5223e1f48c936b6","name":"notice","input":{}}');
INSERT INTO cockpit.events VALUES (1, 5, 'VisitStarted', '{"author":"router","time":1798279990.1489396,"seq":5,"step":"1/notice/1:router","visit_id":"6b6932bf926ac730","name":"router","input":{},"within":"a5223e1f48c936b6"}');
INSERT INTO cockpit.events VALUES (1, 6, 'ModelCalled', '{"author":"router","time":1798279990.2203329,"seq":6,"step":"1/notice/1:router#1","kept":0,"added":["209a47b2106ebe8d"],"message_id":"dc59f21e3c1fdf41","instruction":"Say where this goes.","model":"scripted model"}');
INSERT INTO cockpit.events VALUES (1, 7, 'Progress', '{"author":"router","time":1798279990.4482808,"seq":7,"step":"1/notice/1:router","note":"waiting for the model","worker":"old"}');
INSERT INTO cockpit.events VALUES (1, 8, 'Delta', '{"author":"router","time":1798279990.4485445,"seq":8,"step":"1/notice/1:router#1","message_id":"dc59f21e3c1fdf41","text":"Noted."}');
INSERT INTO cockpit.events VALUES (1, 9, 'MessageDone', '{"author":"router","time":1798279990.5076933,"seq":9,"step":"1/notice/1:router#1","mark":"dc59f21e3c1fdf41","message":{"id":"dc59f21e3c1fdf41","role":"assistant","author":"router","text":"Noted.","usage":{"input_tokens":7,"output_tokens":1}}}');
INSERT INTO cockpit.events VALUES (1, 10, 'StateUpdated', '{"author":"router","time":1798279990.508189,"seq":10,"step":"1/notice/1:router","mark":"1b2057dd984e94c2","values":{"route":"Noted."}}');
INSERT INTO cockpit.events VALUES (1, 11, 'VisitEnded', '{"author":"router","time":1798279990.508466,"seq":11,"step":"1/notice/1:router","visit_id":"6b6932bf926ac730","wrote":{}}');
INSERT INTO cockpit.events VALUES (1, 12, 'VisitStarted', '{"author":"research","time":1798279990.5086966,"seq":12,"step":"1/notice/2:research","visit_id":"2d313926e10d8d8d","name":"research","input":{},"within":"a5223e1f48c936b6"}');
INSERT INTO cockpit.events VALUES (1, 13, 'ChildStarted', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279990.5089676,"seq":13,"step":"1/notice/2:research/1:history","mark":"7199c32dd57b5041","name":"history"}');
INSERT INTO cockpit.events VALUES (1, 14, 'ChildStarted', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279990.5092115,"seq":14,"step":"1/notice/2:research/2:numbers","mark":"835906a81587ebaa","name":"numbers"}');
INSERT INTO cockpit.events VALUES (1, 15, 'VisitStarted', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279990.5093017,"seq":15,"step":"1/notice/2:research/1:history","visit_id":"b2f317d4179c9a73","name":"history","input":{},"within":"2d313926e10d8d8d"}');
INSERT INTO cockpit.events VALUES (1, 16, 'VisitStarted', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279990.5095856,"seq":16,"step":"1/notice/2:research/2:numbers","visit_id":"eb34179b81f703e8","name":"numbers","input":{},"within":"2d313926e10d8d8d"}');
INSERT INTO cockpit.events VALUES (1, 17, 'ModelCalled', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279990.528446,"seq":17,"step":"1/notice/2:research/1:history#1","kept":0,"added":["209a47b2106ebe8d","dc59f21e3c1fdf41"],"message_id":"22d9b5ff05f411cb","instruction":"Find the history.","tools":["task"],"model":"scripted model"}');
INSERT INTO cockpit.events VALUES (1, 18, 'ModelCalled', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279990.5291615,"seq":18,"step":"1/notice/2:research/2:numbers#1","kept":0,"added":["209a47b2106ebe8d","dc59f21e3c1fdf41"],"message_id":"3d5a4b1e7e07716d","instruction":"Find the numbers.","tools":["ask"],"model":"scripted model"}');
INSERT INTO cockpit.events VALUES (1, 19, 'Progress', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279990.8142314,"seq":19,"step":"1/notice/2:research/1:history","note":"waiting for the model","worker":"old"}');
INSERT INTO cockpit.events VALUES (1, 20, 'Progress', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279990.823447,"seq":20,"step":"1/notice/2:research/2:numbers","note":"waiting for the model","worker":"old"}');
INSERT INTO cockpit.events VALUES (1, 21, 'Delta', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279990.8236444,"seq":21,"step":"1/notice/2:research/2:numbers#1","message_id":"3d5a4b1e7e07716d","thinking":"The gauge knows."}');
INSERT INTO cockpit.events VALUES (1, 22, 'MessageDone', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279990.846146,"seq":22,"step":"1/notice/2:research/1:history#1","mark":"22d9b5ff05f411cb","message":{"id":"22d9b5ff05f411cb","role":"assistant","author":"history","tool_calls":[{"id":"call_22d9b5ff05f411cb_0","name":"task","args":{"subagent_type":"archivist","description":"Who explained tides?"}}],"usage":{"input_tokens":9}}}');
INSERT INTO cockpit.events VALUES (1, 23, 'MessageDone', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279990.8540092,"seq":23,"step":"1/notice/2:research/2:numbers#1","mark":"3d5a4b1e7e07716d","message":{"id":"3d5a4b1e7e07716d","role":"assistant","author":"numbers","thinking":"The gauge knows.","tool_calls":[{"id":"call_3d5a4b1e7e07716d_0","name":"ask","args":{"agent":"gauge","name":"fundy","message":"The range?"}}],"usage":{"input_tokens":9,"output_tokens":3}}}');
INSERT INTO cockpit.events VALUES (1, 24, 'AgentCreated', '{"branch":[["retained","gauge","fundy",0]],"time":1798279990.8664873,"seq":24,"step":"1/notice/2:research/2:numbers"}');
INSERT INTO cockpit.events VALUES (1, 25, 'ChildStarted', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798279990.867286,"seq":25,"step":"1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge","mark":"6ada5dad5b5a4f7d","name":"gauge"}');
INSERT INTO cockpit.events VALUES (1, 26, 'MessageDone', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798279990.8673995,"seq":26,"step":"1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge","mark":"6abb4f29b75433aa","message":{"id":"6abb4f29b75433aa","role":"user","author":"numbers","text":"The range?"}}');
INSERT INTO cockpit.events VALUES (1, 27, 'VisitStarted', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798279990.8730156,"seq":27,"step":"1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge","visit_id":"88b810aaf455e3fe","name":"gauge","input":{"input":"The range?"}}');
INSERT INTO cockpit.events VALUES (1, 28, 'ChildStarted', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798279990.8859043,"seq":28,"step":"1/notice/2:research/1:history/2:archivist","mark":"0cf6a7a12618fbd8","name":"archivist","call_id":"call_22d9b5ff05f411cb_0"}');
INSERT INTO cockpit.events VALUES (1, 29, 'MessageDone', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798279990.8859868,"seq":29,"step":"1/notice/2:research/1:history/2:archivist","mark":"e2114718813d79da","message":{"id":"e2114718813d79da","role":"user","author":"history","text":"Who explained tides?"}}');
INSERT INTO cockpit.events VALUES (1, 30, 'VisitStarted', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798279990.8860962,"seq":30,"step":"1/notice/2:research/1:history/2:archivist","visit_id":"c6cc1a89ad6b5b76","name":"archivist","input":{"input":"Who explained tides?"},"within":"b2f317d4179c9a73"}');
INSERT INTO cockpit.events VALUES (1, 37, 'MessageDone', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798279991.184482,"seq":37,"step":"1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge#1","mark":"a9d96505d88a7fbf","message":{"id":"a9d96505d88a7fbf","role":"assistant","author":"gauge","text":"Noted.","usage":{"input_tokens":5,"output_tokens":1}}}');
INSERT INTO cockpit.events VALUES (1, 38, 'VisitEnded', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798279991.1847248,"seq":38,"step":"1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge","visit_id":"88b810aaf455e3fe","wrote":{}}');
INSERT INTO cockpit.events VALUES (1, 39, 'ChildEnded', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798279991.1848269,"seq":39,"step":"1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge","mark":"8803faec1b6a8295","ending":"complete","result":"Noted."}');
INSERT INTO cockpit.events VALUES (1, 45, 'ModelCalled', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279991.2739694,"seq":45,"step":"1/notice/2:research/1:history#3","kept":2,"added":["22d9b5ff05f411cb","e00ba9cd97080dad"],"message_id":"447c1ddaeaf4dc83","model":"scripted model"}');
INSERT INTO cockpit.events VALUES (1, 46, 'ModelCalled', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279991.2914114,"seq":46,"step":"1/notice/2:research/2:numbers#3","kept":2,"added":["3d5a4b1e7e07716d","715abcdaac3f4379"],"message_id":"50880634fcdab999","model":"scripted model"}');
INSERT INTO cockpit.events VALUES (1, 51, 'MessageDone', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279991.4642472,"seq":51,"step":"1/notice/2:research/1:history#3","mark":"447c1ddaeaf4dc83","message":{"id":"447c1ddaeaf4dc83","role":"assistant","author":"history","text":"Newton did.","usage":{"input_tokens":10,"output_tokens":2}}}');
INSERT INTO cockpit.events VALUES (1, 52, 'VisitEnded', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279991.4644594,"seq":52,"step":"1/notice/2:research/1:history","visit_id":"b2f317d4179c9a73","wrote":{}}');
INSERT INTO cockpit.events VALUES (1, 53, 'ChildEnded', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279991.464566,"seq":53,"step":"1/notice/2:research/1:history","mark":"9b5a2447966e5337","ending":"complete","result":"Newton did."}');
INSERT INTO cockpit.events VALUES (1, 54, 'MessageDone', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279991.4748394,"seq":54,"step":"1/notice/2:research/2:numbers#3","mark":"50880634fcdab999","message":{"id":"50880634fcdab999","role":"assistant","author":"numbers","text":"About 16 m.","usage":{"input_tokens":10,"output_tokens":3}}}');
INSERT INTO cockpit.events VALUES (1, 55, 'VisitEnded', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279991.4750001,"seq":55,"step":"1/notice/2:research/2:numbers","visit_id":"eb34179b81f703e8","wrote":{}}');
INSERT INTO cockpit.events VALUES (1, 56, 'ChildEnded', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279991.4750917,"seq":56,"step":"1/notice/2:research/2:numbers","mark":"0492537f619626f1","ending":"complete","result":"About 16 m."}');
INSERT INTO cockpit.events VALUES (1, 57, 'Joined', '{"author":"research","time":1798279991.4753034,"seq":57,"step":"1/notice/2:research","mark":"1053f9f4e2e73b97","group":[["group","research","",0]],"findings":[{"id":"447c1ddaeaf4dc83","author":"history","text":"Newton did."},{"id":"50880634fcdab999","author":"numbers","text":"About 16 m."}]}');
INSERT INTO cockpit.events VALUES (1, 58, 'VisitEnded', '{"author":"research","time":1798279991.47557,"seq":58,"step":"1/notice/2:research","visit_id":"2d313926e10d8d8d","wrote":{}}');
INSERT INTO cockpit.events VALUES (1, 59, 'VisitStarted', '{"author":"polish","time":1798279991.4756634,"seq":59,"step":"1/notice/3:polish","visit_id":"46d22cf13a6cef42","name":"polish","input":{},"within":"a5223e1f48c936b6"}');
INSERT INTO cockpit.events VALUES (1, 60, 'VisitStarted', '{"author":"editor","time":1798279991.475738,"seq":60,"step":"1/notice/3:polish/1:editor","visit_id":"7d9c11b345f85ae2","name":"editor","input":{"route":"Noted."},"within":"46d22cf13a6cef42"}');
INSERT INTO cockpit.events VALUES (1, 69, 'ModelCalled', '{"author":"publisher","time":1798279991.6090097,"seq":69,"step":"1/notice/4:publisher#1","kept":0,"added":["209a47b2106ebe8d","dc59f21e3c1fdf41","447c1ddaeaf4dc83","50880634fcdab999","63483292bd0255d1"],"message_id":"a5ad04b03fa59492","instruction":"Publish.","tools":["write_file"],"model":"scripted model"}');
INSERT INTO cockpit.events VALUES (1, 72, 'Asked', '{"author":"publisher","time":1798279991.7710884,"seq":72,"step":"1/notice/4:publisher#2!approval0","question_id":"5f0628be","question":"Run write_file?","kind":"approval","args":{"path":"notice.txt","content":"Spring tide \ud83c\udf0a"},"call_id":"call_a5ad04b03fa59492_0"}');
INSERT INTO cockpit.events VALUES (1, 73, 'Idled', '{"time":1798279991.7716703,"seq":73}');
INSERT INTO cockpit.events VALUES (1, 31, 'ModelCalled', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798279990.9118292,"seq":31,"step":"1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge#1","kept":0,"added":["6abb4f29b75433aa"],"message_id":"a9d96505d88a7fbf","instruction":"Keep the readings.","model":"scripted model"}');
INSERT INTO cockpit.events VALUES (1, 44, 'MessageDone', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279991.2612038,"seq":44,"step":"1/notice/2:research/2:numbers#2","mark":"715abcdaac3f4379","message":{"id":"715abcdaac3f4379","role":"tool","author":"ask","text":"Noted.","tool_call_id":"call_3d5a4b1e7e07716d_0"}}');
INSERT INTO cockpit.events VALUES (1, 62, 'Progress', '{"author":"editor","time":1798279991.5654764,"seq":62,"step":"1/notice/3:polish/1:editor","note":"waiting for the model","worker":"old"}');
INSERT INTO cockpit.events VALUES (1, 63, 'Delta', '{"author":"editor","time":1798279991.565581,"seq":63,"step":"1/notice/3:polish/1:editor#1","message_id":"63483292bd0255d1","text":"yes"}');
INSERT INTO cockpit.events VALUES (1, 70, 'Progress', '{"author":"publisher","time":1798279991.7361996,"seq":70,"step":"1/notice/4:publisher","note":"waiting for the model","worker":"old"}');
INSERT INTO cockpit.events VALUES (1, 32, 'ModelCalled', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798279990.9368286,"seq":32,"step":"1/notice/2:research/1:history/2:archivist#1","kept":0,"added":["e2114718813d79da"],"message_id":"2a98aeccdaa1dec6","instruction":"Search the archive.","model":"scripted model"}');
INSERT INTO cockpit.events VALUES (1, 33, 'Progress', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798279991.133185,"seq":33,"step":"1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge","note":"waiting for the model","worker":"old"}');
INSERT INTO cockpit.events VALUES (1, 34, 'Delta', '{"branch":[["retained","gauge","fundy",0]],"author":"gauge","time":1798279991.1333423,"seq":34,"step":"1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge#1","message_id":"a9d96505d88a7fbf","text":"Noted."}');
INSERT INTO cockpit.events VALUES (1, 35, 'Progress', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798279991.1337402,"seq":35,"step":"1/notice/2:research/1:history/2:archivist","note":"waiting for the model","worker":"old"}');
INSERT INTO cockpit.events VALUES (1, 36, 'Delta', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798279991.1337912,"seq":36,"step":"1/notice/2:research/1:history/2:archivist#1","message_id":"2a98aeccdaa1dec6","text":"Noted."}');
INSERT INTO cockpit.events VALUES (1, 40, 'MessageDone', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798279991.1934588,"seq":40,"step":"1/notice/2:research/1:history/2:archivist#1","mark":"2a98aeccdaa1dec6","message":{"id":"2a98aeccdaa1dec6","role":"assistant","author":"archivist","text":"Noted.","usage":{"input_tokens":6,"output_tokens":1}}}');
INSERT INTO cockpit.events VALUES (1, 41, 'VisitEnded', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798279991.1937542,"seq":41,"step":"1/notice/2:research/1:history/2:archivist","visit_id":"c6cc1a89ad6b5b76","wrote":{}}');
INSERT INTO cockpit.events VALUES (1, 42, 'ChildEnded', '{"branch":[["group","research","",0],["branch","history","",0],["tool","archivist","e00ba9cd97080dad",0]],"author":"archivist","time":1798279991.193863,"seq":42,"step":"1/notice/2:research/1:history/2:archivist","mark":"1f6aab5620a90c15","ending":"complete","result":"Noted."}');
INSERT INTO cockpit.events VALUES (1, 43, 'MessageDone', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279991.19406,"seq":43,"step":"1/notice/2:research/1:history#2","mark":"e00ba9cd97080dad","message":{"id":"e00ba9cd97080dad","role":"tool","author":"task","text":"Noted.","tool_call_id":"call_22d9b5ff05f411cb_0"}}');
INSERT INTO cockpit.events VALUES (1, 47, 'Progress', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279991.4338639,"seq":47,"step":"1/notice/2:research/1:history","note":"waiting for the model","worker":"old"}');
INSERT INTO cockpit.events VALUES (1, 48, 'Delta', '{"branch":[["group","research","",0],["branch","history","",0]],"author":"history","time":1798279991.43397,"seq":48,"step":"1/notice/2:research/1:history#3","message_id":"447c1ddaeaf4dc83","text":"Newton did."}');
INSERT INTO cockpit.events VALUES (1, 49, 'Progress', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279991.4342725,"seq":49,"step":"1/notice/2:research/2:numbers","note":"waiting for the model","worker":"old"}');
INSERT INTO cockpit.events VALUES (1, 50, 'Delta', '{"branch":[["group","research","",0],["branch","numbers","",0]],"author":"numbers","time":1798279991.4343207,"seq":50,"step":"1/notice/2:research/2:numbers#3","message_id":"50880634fcdab999","text":"About 16 m."}');
INSERT INTO cockpit.events VALUES (1, 61, 'ModelCalled', '{"author":"editor","time":1798279991.4896305,"seq":61,"step":"1/notice/3:polish/1:editor#1","kept":0,"added":["209a47b2106ebe8d","dc59f21e3c1fdf41","447c1ddaeaf4dc83","50880634fcdab999"],"message_id":"63483292bd0255d1","instruction":"Is Noted. good?","model":"scripted model"}');
INSERT INTO cockpit.events VALUES (1, 64, 'MessageDone', '{"author":"editor","time":1798279991.590544,"seq":64,"step":"1/notice/3:polish/1:editor#1","mark":"63483292bd0255d1","message":{"id":"63483292bd0255d1","role":"assistant","author":"editor","text":"yes","usage":{"input_tokens":18,"output_tokens":1}}}');
INSERT INTO cockpit.events VALUES (1, 65, 'StateUpdated', '{"author":"editor","time":1798279991.5907795,"seq":65,"step":"1/notice/3:polish/1:editor","mark":"f26c5ef732bc561e","values":{"good":"yes"}}');
INSERT INTO cockpit.events VALUES (1, 66, 'VisitEnded', '{"author":"editor","time":1798279991.590853,"seq":66,"step":"1/notice/3:polish/1:editor","visit_id":"7d9c11b345f85ae2","wrote":{}}');
INSERT INTO cockpit.events VALUES (1, 67, 'VisitEnded', '{"author":"polish","time":1798279991.590938,"seq":67,"step":"1/notice/3:polish","visit_id":"46d22cf13a6cef42","wrote":{}}');
INSERT INTO cockpit.events VALUES (1, 68, 'VisitStarted', '{"author":"publisher","time":1798279991.5910053,"seq":68,"step":"1/notice/4:publisher","visit_id":"9223ef77694452ff","name":"publisher","input":{},"within":"a5223e1f48c936b6"}');
INSERT INTO cockpit.events VALUES (1, 71, 'MessageDone', '{"author":"publisher","time":1798279991.7476747,"seq":71,"step":"1/notice/4:publisher#1","mark":"a5ad04b03fa59492","message":{"id":"a5ad04b03fa59492","role":"assistant","author":"publisher","tool_calls":[{"id":"call_a5ad04b03fa59492_0","name":"write_file","args":{"path":"notice.txt","content":"Spring tide \ud83c\udf0a"}}],"usage":{"input_tokens":19}}}');
INSERT INTO cockpit.format VALUES (2);
INSERT INTO cockpit.inbox VALUES (1, 1, '6f8948f2-9c73-4383-a4de-b98ed398485f', true, '{"do":"send","text":"Plan the notice.","answers":{}}');
INSERT INTO cockpit.inbox VALUES (1, 2, 'd6903bcd-60ef-4d30-8db6-6cb5e7d76146', false, '[["626a702c6ec3e6f3","bfa8544fc5c6","began","old"],["626a702c6ec3e6f3","bfa8544fc5c6","delta","Noted.",""]]');
INSERT INTO cockpit.inbox VALUES (1, 3, '2616713f-1d5f-459f-b33f-5fb6acd4d467', false, '[["626a702c6ec3e6f3","","done",{"value":{"text":"Noted.","usage":{"input_tokens":7,"output_tokens":1}}},{"input_tokens":7,"output_tokens":1}]]');
INSERT INTO cockpit.inbox VALUES (1, 4, '4ef49b33-c12c-43ff-a797-490b759da5ed', false, '[["691cade024693480","f85890bcdfa4","began","old"],["691cade024693480","","done",{"value":{"tool_calls":[{"id":"","name":"task","args":{"subagent_type":"archivist","description":"Who explained tides?"}}],"usage":{"input_tokens":9}}},{"input_tokens":9}]]');
INSERT INTO cockpit.inbox VALUES (1, 5, 'cdfbece5-bf9e-4187-9239-9afb43778814', false, '[["f1e5aea12e7b1bdc","e43ba9b93fb3","began","old"],["f1e5aea12e7b1bdc","e43ba9b93fb3","delta","","The gauge knows."],["f1e5aea12e7b1bdc","","done",{"value":{"thinking":"The gauge knows.","tool_calls":[{"id":"","name":"ask","args":{"agent":"gauge","name":"fundy","message":"The range?"}}],"usage":{"input_tokens":9,"output_tokens":3}}},{"input_tokens":9,"output_tokens":3}]]');
INSERT INTO cockpit.inbox VALUES (1, 6, '45051015-3d6d-4d0a-8a68-5076e9ece93e', false, '[["b3080972378b2d6e","a8b8e6162ef3","began","old"],["87f2e8968f99ff02","a2d8a71b2899","began","old"],["b3080972378b2d6e","a8b8e6162ef3","delta","Noted.",""],["87f2e8968f99ff02","a2d8a71b2899","delta","Noted.",""],["b3080972378b2d6e","","done",{"value":{"text":"Noted.","usage":{"input_tokens":5,"output_tokens":1}}},{"input_tokens":5,"output_tokens":1}]]');
INSERT INTO cockpit.inbox VALUES (1, 7, 'aa59bc54-638a-4644-999d-ef7f49bc8258', false, '[["87f2e8968f99ff02","","done",{"value":{"text":"Noted.","usage":{"input_tokens":6,"output_tokens":1}}},{"input_tokens":6,"output_tokens":1}]]');
INSERT INTO cockpit.inbox VALUES (1, 8, 'e0ac7059-3be9-411f-b716-25af39ace14f', false, '[["042d53cd73de3727","69e67e6162d1","began","old"],["042d53cd73de3727","69e67e6162d1","delta","Newton did.",""],["4b3665b0f48f09fb","bd66079ffa83","began","old"],["4b3665b0f48f09fb","bd66079ffa83","delta","About 16 m.",""],["042d53cd73de3727","","done",{"value":{"text":"Newton did.","usage":{"input_tokens":10,"output_tokens":2}}},{"input_tokens":10,"output_tokens":2}]]');
INSERT INTO cockpit.inbox VALUES (1, 9, 'b0735c08-4904-4d79-a0fb-e3ddceb58573', false, '[["4b3665b0f48f09fb","","done",{"value":{"text":"About 16 m.","usage":{"input_tokens":10,"output_tokens":3}}},{"input_tokens":10,"output_tokens":3}]]');
INSERT INTO cockpit.inbox VALUES (1, 10, 'b3d8c6b6-ecd9-41a8-96ee-974d39696709', false, '[["64a84c55585e8992","b754937c2628","began","old"],["64a84c55585e8992","b754937c2628","delta","yes",""],["64a84c55585e8992","","done",{"value":{"text":"yes","usage":{"input_tokens":18,"output_tokens":1}}},{"input_tokens":18,"output_tokens":1}]]');
INSERT INTO cockpit.inbox VALUES (1, 11, '5aa7f459-c672-4579-b5f9-c64a67082e4d', false, '[["5735a26524931079","43db90dc4209","began","old"],["5735a26524931079","","done",{"value":{"tool_calls":[{"id":"","name":"write_file","args":{"path":"notice.txt","content":"Spring tide \ud83c\udf0a"}}],"usage":{"input_tokens":19}}},{"input_tokens":19}]]');
INSERT INTO cockpit.steps VALUES (1, 'episode', 'flag', '{}', '"6f8948f2-9c73-4383-a4de-b98ed398485f"', '[]', 1, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/!strict', 'flag', '{}', 'null', '[]', 2, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, 'command/6f8948f2-9c73-4383-a4de-b98ed398485f', 'flag', '{}', '[null,3]', '[]', 3, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/1:router#1', 'done', '{"instruction":"206100b7f5f37485","tools":"e8f3cd298f474211","history":"abc3d8f7ecf6b72f","call.kind":"model","call.agent":"router","call.instruction":"206100b7f5f37485","call.tools":"e8f3cd298f474211","call.messages":"3a15cbcec04bb03b","call.settings":"6fe1daae06015b98","call.definitions":"e8f3cd298f474211","call.model":"scripted model","call.script":"c09c5b1a58a607f1"}', '{"text":"Noted.","thinking":"","tool_calls":[],"usage":{"input_tokens":7,"output_tokens":1,"cost":null,"thinking_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"model":null,"provider":null,"calls":0,"uncounted":0,"unpriced":0},"native":null,"cutoff":null,"user_spoke":false}', '[]', 4, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/1:history#1', 'done', '{"instruction":"fd129ba578b8a82a","tools":"e5ab6e52f13e4400","history":"c7e185a39ebfe7d5","call.kind":"model","call.agent":"history","call.instruction":"fd129ba578b8a82a","call.tools":"e5ab6e52f13e4400","call.messages":"032ba66d9c3c0ad1","call.settings":"6fe1daae06015b98","call.definitions":"ed4005ff3a447caa","call.model":"scripted model","call.script":"950a7383e029ddd2"}', '{"text":"","thinking":"","tool_calls":[{"id":"","name":"task","args":{"subagent_type":"archivist","description":"Who explained tides?"},"malformed":null}],"usage":{"input_tokens":9,"output_tokens":0,"cost":null,"thinking_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"model":null,"provider":null,"calls":0,"uncounted":0,"unpriced":0},"native":null,"cutoff":null,"user_spoke":false}', '[]', 5, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/2:numbers#1', 'done', '{"instruction":"f616c0be4b41423e","tools":"47eea6afddba2040","history":"c7e185a39ebfe7d5","call.kind":"model","call.agent":"numbers","call.instruction":"f616c0be4b41423e","call.tools":"47eea6afddba2040","call.messages":"032ba66d9c3c0ad1","call.settings":"6fe1daae06015b98","call.definitions":"64b836f55b78ba67","call.model":"scripted model","call.script":"79f3f1270a145de7"}', '{"text":"","thinking":"The gauge knows.","tool_calls":[{"id":"","name":"ask","args":{"agent":"gauge","name":"fundy","message":"The range?"},"malformed":null}],"usage":{"input_tokens":9,"output_tokens":3,"cost":null,"thinking_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"model":null,"provider":null,"calls":0,"uncounted":0,"unpriced":0},"native":null,"cutoff":null,"user_spoke":false}', '[]', 6, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/1:history#2', 'note', '{"arguments":"566d4cf77a3678b9"}', 'null', '[]', 7, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge!asked', 'flag', '{}', '["gauge:fundy","The range?","numbers","1/notice/2:research/2:numbers#2"]', '[]', 8, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge#1', 'done', '{"instruction":"1db96cab6cf9fbad","tools":"e8f3cd298f474211","history":"a97d970867e96f9f","call.kind":"model","call.agent":"gauge","call.instruction":"1db96cab6cf9fbad","call.tools":"e8f3cd298f474211","call.messages":"7f718a030fe538fa","call.settings":"6fe1daae06015b98","call.definitions":"e8f3cd298f474211","call.model":"scripted model","call.script":"c09c5b1a58a607f1"}', '{"text":"Noted.","thinking":"","tool_calls":[],"usage":{"input_tokens":5,"output_tokens":1,"cost":null,"thinking_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"model":null,"provider":null,"calls":0,"uncounted":0,"unpriced":0},"native":null,"cutoff":null,"user_spoke":false}', '[]', 9, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/1:history/2:archivist#1', 'done', '{"instruction":"a6feb35131a433f4","tools":"e8f3cd298f474211","history":"62c7b7e918f8a156","call.kind":"model","call.agent":"archivist","call.instruction":"a6feb35131a433f4","call.tools":"e8f3cd298f474211","call.messages":"d4e9a45babf644e9","call.settings":"6fe1daae06015b98","call.definitions":"e8f3cd298f474211","call.model":"scripted model","call.script":"c09c5b1a58a607f1"}', '{"text":"Noted.","thinking":"","tool_calls":[],"usage":{"input_tokens":6,"output_tokens":1,"cost":null,"thinking_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"model":null,"provider":null,"calls":0,"uncounted":0,"unpriced":0},"native":null,"cutoff":null,"user_spoke":false}', '[]', 10, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/@ace6d684-bfb4-5352-965b-d7d26e7f8d1f/715abcdaac3f4379:gauge!ended', 'flag', '{}', '{"text":"Noted.","value":"Noted."}', '[]', 11, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/2:numbers#2', 'done', '{"agent":"1267aa12cce8c5a2","message":"008e18a8d5e9ee78"}', '{"result":{"text":"Noted.","value":"Noted."}}', '[]', 12, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/1:history#3', 'done', '{"instruction":"fd129ba578b8a82a","tools":"e5ab6e52f13e4400","history":"d5d2fcd53dff986b","call.kind":"model","call.agent":"history","call.instruction":"fd129ba578b8a82a","call.tools":"e5ab6e52f13e4400","call.messages":"895afb13c9cf0b71","call.settings":"6fe1daae06015b98","call.definitions":"ed4005ff3a447caa","call.model":"scripted model","call.script":"950a7383e029ddd2"}', '{"text":"Newton did.","thinking":"","tool_calls":[],"usage":{"input_tokens":10,"output_tokens":2,"cost":null,"thinking_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"model":null,"provider":null,"calls":0,"uncounted":0,"unpriced":0},"native":null,"cutoff":null,"user_spoke":false}', '[]', 13, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/2:research/2:numbers#3', 'done', '{"instruction":"f616c0be4b41423e","tools":"47eea6afddba2040","history":"56f55af38db42412","call.kind":"model","call.agent":"numbers","call.instruction":"f616c0be4b41423e","call.tools":"47eea6afddba2040","call.messages":"b607c3956e655606","call.settings":"6fe1daae06015b98","call.definitions":"64b836f55b78ba67","call.model":"scripted model","call.script":"79f3f1270a145de7"}', '{"text":"About 16 m.","thinking":"","tool_calls":[],"usage":{"input_tokens":10,"output_tokens":3,"cost":null,"thinking_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"model":null,"provider":null,"calls":0,"uncounted":0,"unpriced":0},"native":null,"cutoff":null,"user_spoke":false}', '[]', 14, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/3:polish/1:editor#1', 'done', '{"instruction":"2b56b4d4cbe1f01c","tools":"e8f3cd298f474211","history":"5a95f9f4b8a5dee8","call.kind":"model","call.agent":"editor","call.instruction":"2b56b4d4cbe1f01c","call.tools":"e8f3cd298f474211","call.messages":"1d96f34b9ced152f","call.settings":"6fe1daae06015b98","call.definitions":"e8f3cd298f474211","call.model":"scripted model","call.script":"c430cc86adf08f2f"}', '{"text":"yes","thinking":"","tool_calls":[],"usage":{"input_tokens":18,"output_tokens":1,"cost":null,"thinking_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"model":null,"provider":null,"calls":0,"uncounted":0,"unpriced":0},"native":null,"cutoff":null,"user_spoke":false}', '[]', 15, DEFAULT);
INSERT INTO cockpit.steps VALUES (1, '1/notice/4:publisher#1', 'done', '{"instruction":"17376acab00e739a","tools":"4f7a91343a9a2ccd","history":"e379a575c97e8cce","call.kind":"model","call.agent":"publisher","call.instruction":"17376acab00e739a","call.tools":"4f7a91343a9a2ccd","call.messages":"850ceb945ad82949","call.settings":"6fe1daae06015b98","call.definitions":"98acea3007438c4e","call.model":"scripted model","call.script":"09bebce5450d37fa"}', '{"text":"","thinking":"","tool_calls":[{"id":"","name":"write_file","args":{"path":"notice.txt","content":"Spring tide \ud83c\udf0a"},"malformed":null}],"usage":{"input_tokens":19,"output_tokens":0,"cost":null,"thinking_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"model":null,"provider":null,"calls":0,"uncounted":0,"unpriced":0},"native":null,"cutoff":null,"user_spoke":false}', '[]', 16, DEFAULT);
INSERT INTO cockpit.threads VALUES (1, 'a86b06d7-ffba-4b27-9d90-c556120fb873', 'notice', 'notice', '{"parts":{"limits":"86a6e9ab4ab41372","root":"1eba1b71d867f505","agent ''notice''":"52f5c028948eeb27","agent ''router''":"ef637a671eb62897","agent ''research''":"54a5dfa3ea3cbb6f","agent ''polish''":"f7c6fe90616dffa0","agent ''publisher''":"c662265817cc3038","agent ''history''":"124fbdac0d9269b7","agent ''numbers''":"5377b7ca38919985","agent ''editor''":"f16b897f19971289","agent ''archivist''":"bcbbe778c5136fa0","agent ''gauge''":"3097099124b0653d"},"model_name":"scripted model"}', 1798279989.8383646, 'a2359baa-74da-4f3d-a847-3d679776743e');
INSERT INTO cockpit.workers VALUES ('89d4513c-98a9-48d1-be35-28fdd1339fb5', 'old', 'notice', '8bc9c9be5ef85610', '{"limits":"86a6e9ab4ab41372","root":"1eba1b71d867f505","agent ''notice''":"52f5c028948eeb27","agent ''router''":"ef637a671eb62897","agent ''research''":"54a5dfa3ea3cbb6f","agent ''polish''":"f7c6fe90616dffa0","agent ''publisher''":"c662265817cc3038","agent ''history''":"124fbdac0d9269b7","agent ''numbers''":"5377b7ca38919985","agent ''editor''":"f16b897f19971289","agent ''archivist''":"bcbbe778c5136fa0","agent ''gauge''":"3097099124b0653d"}', 'scripted model', true, false, '2026-12-26 10:13:11.800111+00');
SELECT pg_catalog.setval('cockpit.inbox_id_seq', 11, true);
SELECT pg_catalog.setval('cockpit.steps_place_seq', 16, true);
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
CREATE INDEX run_events ON cockpit.events USING btree (thread, seq) WHERE (kind = ANY (ARRAY['RunStarted'::text, 'RunEnded'::text]));
ALTER TABLE ONLY cockpit.attempts
    ADD CONSTRAINT attempts_thread_fkey FOREIGN KEY (thread) REFERENCES cockpit.threads(id) ON DELETE CASCADE;
ALTER TABLE ONLY cockpit.events
    ADD CONSTRAINT events_thread_fkey FOREIGN KEY (thread) REFERENCES cockpit.threads(id) ON DELETE CASCADE;
ALTER TABLE ONLY cockpit.inbox
    ADD CONSTRAINT inbox_thread_fkey FOREIGN KEY (thread) REFERENCES cockpit.threads(id) ON DELETE CASCADE;
ALTER TABLE ONLY cockpit.steps
    ADD CONSTRAINT steps_thread_fkey FOREIGN KEY (thread) REFERENCES cockpit.threads(id) ON DELETE CASCADE;
