import base64
import io

import pytest
from fakes import Fault
from judging import call_of, itemwise, judge_of, values
from PIL import Image

from tableagent.errors import ProgramError, RequestError, TableAgentError
from tableagent.knowledge import Knowledge
from tableagent.models.judge import Memory
from tableagent.testing import ScriptedModel


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "pictures/old").mkdir(parents=True)
    Image.new("RGB", (40, 30), "red").save(tmp_path / "pictures/a.png")
    Image.new("RGB", (40, 30), "blue").save(tmp_path / "pictures/old/b.JPG")
    Image.new("RGB", (40, 30), "green").save(tmp_path / "private.png")
    return tmp_path / "pictures"


def pictures_in(request):
    content = request["messages"][-1]["content"]
    urls = [part["image_url"]["url"] for part in content if "image_url" in part]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def colour(picture):
    pixel = picture.getpixel((0, 0))
    return ["red", "green", "blue"][pixel.index(max(pixel))]


def test_each_picture_goes_with_its_own_item_and_is_cited(folder, serve_model):
    server = serve_model(lambda prompt: "1: yes")
    call = call_of(["a.png", "old\\b.JPG"])
    (judged,) = judge_of("openai:fake", knowledge=Knowledge(images=folder)).map([call])
    shown = {
        prompt.rpartition("1: ")[2]: [colour(each) for each in pictures_in(request)]
        for prompt, request in zip(server.prompts, server.requests, strict=True)
    }
    assert shown == {"a.png": ["red"], "old\\b.JPG": ["blue"]}
    assert [each.cites for each in judged] == [["a.png"], ["old\\b.JPG"]]


def test_ask_is_shown_all_its_pictures_or_refuses(folder, serve_model):
    server = serve_model(lambda prompt: "a.png")
    judge = judge_of("openai:fake", knowledge=Knowledge(images=folder))
    assert judge.ask(call_of(["a.png", "old/b.JPG"], "text")).value == "a.png"
    assert [colour(each) for each in pictures_in(server.requests[0])] == ["red", "blue"]
    for number in range(17):
        Image.new("RGB", (4, 4)).save(folder / f"{number}.png")
    with pytest.raises(ProgramError, match="16 pictures at most"):
        judge.ask(call_of([f"{number}.png" for number in range(17)], "text"))


def test_nothing_outside_the_folder_is_sent_and_nothing_is_judged_by_its_name(folder):
    (folder / "link.png").symlink_to(folder.parent / "private.png")
    (folder / "broken.png").write_text("not a picture")
    names = ["../private.png", folder.parent / "private.png", "link.png", "gone.png", "a\0.png"]
    model = ScriptedModel([])
    judge = judge_of(model, knowledge=Knowledge(images=folder))
    ((*outside, broken),) = judge.map([call_of([*names, "broken.png"])])
    assert all(
        each.value is None and "not a file in the folder" in each.problem for each in outside
    )
    assert "can't be read as a picture" in broken.problem
    assert model.prompts == []


def test_a_photo_is_sent_upright_smaller_and_without_its_metadata(folder, serve_model):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "A private name"
    Image.new("RGB", (3000, 1500), "red").save(folder / "photo.jpg", exif=exif, comment="private")
    server = serve_model(lambda prompt: "1: yes")
    values(judge_of("openai:fake", knowledge=Knowledge(images=folder)), call_of(["photo.jpg"]))
    (sent,) = pictures_in(server.requests[0])
    assert sent.size == (512, 1024)
    assert not sent.getexif()
    assert "comment" not in sent.info


def test_a_text_model_gets_captions_which_are_made_once_a_picture(folder, tmp_path):
    captioner = ScriptedModel(lambda prompt: "A red square.", name="eyes")
    model = ScriptedModel(itemwise(lambda item: "yes"))
    knowledge = Knowledge(images=folder, captioner=captioner)

    def judge(question):
        judge = judge_of(model, Memory(tmp_path / "cache"), knowledge=knowledge)
        return judge.map([call_of(["a.png"], question=question)])[0][0]

    assert judge("Is it red?").cites == judge("Is it square?").cites == ["a.png"]
    assert len(captioner.prompts) == 1
    assert all("A red square" in prompt and "attached" not in prompt for prompt in model.prompts)
    Image.new("RGB", (90, 90), "blue").save(folder / "a.png")
    judge("Is it red?")
    assert len(captioner.prompts) == 2


def test_a_model_that_refuses_pictures_gets_the_mend(folder, serve_model):
    serve_model(lambda prompt: Fault(400, "Images are not accepted."))
    with pytest.raises(RequestError, match="--captioner"):
        values(judge_of("openai:fake", knowledge=Knowledge(images=folder)), call_of(["a.png"]))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(TableAgentError, match="no folder of images"):
        Knowledge(images=tmp_path / "absent")
