import openai
import pandas
import pytest
from fakes import Fault, agreeing, by_role
from web import MARKUP

from tableagent.serve.settings import Access
from tableagent.testing import ScriptedModel

TOKEN = "a-token-for-these-tests"
QUESTION = [{"role": "user", "content": "Which shirt sold best?"}]


def connect(url, key=TOKEN):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key)


def best_then_worst(prompt):
    follows = "And the worst?" in prompt and "Which shirt sold best?" in prompt
    return f"SELECT shirt FROM sales ORDER BY units {'ASC' if follows else 'DESC'} LIMIT 1"


def test_the_real_client_holds_a_two_turn_conversation(start):
    model = ScriptedModel(by_role(write=best_then_worst))
    client = connect(start(model, strategy="sql", access=Access(TOKEN)))
    messages = [{"role": "system", "content": "Be a pirate."}, *QUESTION]
    first = client.chat.completions.create(model="tableagent", messages=messages, temperature=0.3)
    assert first.choices[0].message.content.startswith("Delta Tee")

    follow_up = {"role": "user", "content": [{"type": "text", "text": "And the worst?"}]}
    with client.chat.completions.stream(
        model="tableagent",
        messages=[*messages, first.choices[0].message, follow_up],
        stream_options={"include_usage": True},
    ) as stream:
        second = stream.get_final_completion()
    assert second.choices[0].message.content.startswith("Kyoto Oxford")
    assert second.choices[0].finish_reason == "stop"
    assert "execute" in second.choices[0].message.reasoning_content
    assert second.usage.total_tokens > first.usage.total_tokens > 0
    assert "pirate" not in model.prompts[-1]


def test_offered_strategies_are_the_only_models(start):
    url = start(offer=["sql"], access=Access(TOKEN))
    client = connect(url)
    assert [model.id for model in client.models.list()] == ["tableagent", "tableagent-sql"]
    assert client.models.retrieve("tableagent").id == "tableagent"
    reply = client.chat.completions.create(model="tableagent-sql", messages=QUESTION)
    assert "One opinion" in reply.choices[0].message.content
    with pytest.raises(openai.NotFoundError):
        client.chat.completions.create(model="openai:dear", messages=QUESTION)
    with pytest.raises(openai.BadRequestError, match="no question"):
        client.chat.completions.create(model="tableagent", messages=[{"role": "assistant"}])
    with pytest.raises(openai.AuthenticationError):
        connect(url, "wrong").models.list()


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_model_is_an_error_and_is_not_paid_for_twice(start, serve_model, stream):
    fake = serve_model(lambda prompt: Fault(401, "Wrong key."))
    chat = connect(start("openai:fake", strategy="sql")).chat
    with pytest.raises(openai.APIError, match="Wrong key"):
        list(chat.completions.create(model="tableagent", messages=QUESTION, stream=stream))
    assert len(fake.requests) == 1


def test_markup_in_a_cell_is_escaped_for_markdown(start):
    model = ScriptedModel(agreeing("SELECT note FROM w", MARKUP))
    chat = connect(start(model, pandas.DataFrame({"note": [MARKUP]}))).chat
    reply = (
        chat.completions.create(model="tableagent", messages=QUESTION).choices[0].message.content
    )
    assert reply.count("\\<") == reply.count("<") == MARKUP.count("<")
