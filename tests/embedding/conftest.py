import pytest
from fakes import agreeing

from tableagent import TableAgent
from tableagent.testing import ScriptedModel


@pytest.fixture
def respond():
    """Finds 'the worst' only if it is told of the question before, and of its answer or program."""

    def reply(prompt):
        if "And the worst?" not in prompt:
            return agreeing("SELECT shirt FROM w ORDER BY units DESC LIMIT 1", "Delta Tee")(prompt)
        if "Which shirt sold best?" in prompt:
            return agreeing("SELECT shirt FROM w ORDER BY units LIMIT 1", "Kyoto Oxford")(prompt)
        return agreeing("SELECT 'The worst what?' FROM w LIMIT 1", "The worst what?")(prompt)

    return reply


@pytest.fixture
def model(respond):
    return ScriptedModel(respond)


@pytest.fixture
def agent(sales, model):
    return TableAgent(sales, model=model)
