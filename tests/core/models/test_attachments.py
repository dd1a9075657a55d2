"""Images and files, from the user and from tools, in each provider's form."""

import json
from base64 import b64encode, urlsafe_b64encode

import pytest

from agent_cockpit import CockpitError, ModelConfig
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.models import attachments
from agent_cockpit.core.models.attachments import attachment_of, read_attachment
from agent_cockpit.core.models.base import ModelRequest
from tests.core.models.test_failures import ANSWERS, Deaf, opened
from tests.model_server import refusing, saying
from tests.support import Session, agent, cockpit

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

PNG = b"\x89PNG\r\n\x1a\n" + bytes(32)
IMAGE = attachment_of(PNG, "chart.png")
ZIP = attachment_of(b"PK\x03\x04" + bytes(60), "all.zip")


@pytest.fixture
def command(server, folder):
    (folder / "team.yaml").write_text("root: a\nagents: {a: {instruction: Look.}}")

    def send(*flags):
        model = "--model", "openai:m", "--base-url", server.url
        return cockpit("run", "team.yaml", "See", "--thread", "t", "--json", *model, *flags)

    return send


def results_with(*files):
    calls = tuple(ToolCall(str(number), "draw") for number in range(len(files)))
    messages = [Message("u", "user", "user", "go"), Message("r", "assistant", tool_calls=calls)]
    for call, file in zip(calls, files, strict=True):
        messages.append(Message("t", "tool", text="ok", tool_call_id=call.id, attachments=(file,)))
    return ModelRequest("a", "", tuple(messages))


def test_files_go_with_the_prompt_and_stay_in_the_thread(command, server, folder):
    (folder / "chart.dat").write_bytes(PNG)
    (folder / "notes.txt").write_text("BMW café", encoding="utf-16")
    (folder / "paper.pdf").write_bytes(b"%PDF-1.4 tiny")
    server.answers = [saying("seen")]
    command("--file", "chart.dat", "--file", "notes.txt", "--file", "paper.pdf")
    prompt = json.loads(command().stdout)["transcript"][0]
    assert prompt["attachments"][0] == {"name": "chart.dat", "media_type": "image/png", "size": 40}
    text, image, paper = server.requests[1]["messages"][1]["content"]
    assert "BMW café" in text["text"]
    assert image["image_url"]["url"] == f"data:image/png;base64,{b64encode(PNG).decode()}"
    assert paper["file"]["filename"] == "paper.pdf"


def test_a_model_that_cannot_see_says_so_and_the_thread_goes_on(command, server, folder):
    (folder / "chart.png").write_bytes(PNG)
    blind = refusing(500, "image input is not supported")
    server.answers = [blind, blind, saying("hello")]
    failed = json.loads(command("--file", "chart.png").stdout)
    assert "m cannot take the attached chart.png" in failed["error"]
    report = json.loads(command().stdout)
    assert report["outcome"] == "success"
    assert "files of earlier turns" in str(report["warnings"])


def test_a_file_that_cannot_be_sent_is_refused_by_name(folder, monkeypatch):
    monkeypatch.setattr(attachments, "LARGEST_ATTACHMENT", 10)
    (folder / "big.png").write_bytes(PNG)
    for path, said in [("big.png", "larger than"), ("none.png", "No such file"), (".", "folder")]:
        with pytest.raises(CockpitError, match=said):
            read_attachment(path)


@pytest.mark.parametrize("spec", ANSWERS)
async def test_each_provider_is_sent_a_users_image_and_a_tools(server, spec):
    server.answers = [ANSWERS[spec]]
    model = opened(spec, server.url)
    from_user = Message("u", "user", "user", "go", attachments=(IMAGE,))
    await model.reply(ModelRequest("a", "", (from_user,)), Deaf())
    await model.reply(results_with(IMAGE), Deaf())
    await model.close()
    for sent in map(str, server.requests):
        assert IMAGE.data in sent or urlsafe_b64encode(PNG).decode() in sent
        assert "image/png" in sent


async def test_tools_files_follow_all_the_results_and_an_archive_is_only_named(server):
    server.answers = [saying("hi")]
    model = opened("openai:m", server.url)
    await model.reply(results_with(IMAGE, ZIP), Deaf())
    await model.close()
    messages = server.requests[0]["messages"]
    assert [message["role"] for message in messages[2:]] == ["tool", "tool", "user"]
    assert "all.zip: application/zip" in messages[3]["content"]
    assert ZIP.data not in str(messages)


@pytest.mark.parametrize("spec", ["openai:m", "anthropic:m"])
async def test_a_users_file_of_a_kind_that_the_provider_lacks_is_a_clear_error(server, spec):
    async with Session(agent("a"), ModelConfig(spec, base_url=server.url)) as session:
        await session.driver.send("go", attachments=(ZIP,))
    assert "m cannot take the attached all.zip" in session.report["error"]
    assert not server.requests
