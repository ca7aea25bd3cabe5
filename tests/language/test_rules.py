import pytest

from bmad_plus.language.words import Firmness, firmness, sounds_like_a_correction


@pytest.mark.parametrize(
    "prompt",
    [
        "No, we use pnpm here.",
        "no, use pnpm, not npm",
        "Always use tabs, ok?",
        "How many times do I have to say it? No default exports",
        "Stop adding comments",
        "don't mock the database",
        "no, use yarn",
        "Non, on écrit les commits en français",
        "I said no semicolons",
        "Hm, not there. Those are synced from upstream, so our own tests live in tests/local/.",
        "Ne mocke pas la base de données",
        "Non, utilise plutôt pnpm",
        "Non, on utilise pnpm ici",
        "N’utilise jamais npm",
        "Ne fais jamais de push sur main",
        "Desormais, ecris les tests d'abord",
        "Arrête d'ajouter des commentaires",
    ],
)
def test_a_standing_correction_is_heard(prompt):
    assert sounds_like_a_correction(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "Never mind, fix the test",
        "It never returns",
        "Don't commit yet",
        "I don't see the button",
        "Fix it, always fails",
        "Should we always retry?",
        "Fix the login. Don't do anything else.",
        "Explain this:\n```\n# Never call it twice\n```",
        "Ça ne marche toujours pas",
        "On a toujours le bug",
    ],
)
def test_an_ordinary_prompt_is_not(prompt):
    assert not sounds_like_a_correction(prompt)


@pytest.mark.parametrize(
    "title, text, expected",
    [
        ("Payments: never log card numbers", "", Firmness.RULE_IN_TITLE),
        ("Ne pas journaliser les cartes", "", Firmness.RULE_IN_TITLE),
        ("Use pnpm, not npm", "", Firmness.RULE_IN_TITLE),
        ("Card numbers", "They must stay out of the logs.", Firmness.RULE_IN_TEXT),
        ("Card numbers", "- **Rule**: keep them out of the logs", Firmness.RULE_IN_TEXT),
        ("The margin was never right", "It always looked odd, and we don't know why.", Firmness.REMARK),
    ],
)
def test_a_rule_is_told_from_a_remark(title, text, expected):
    assert firmness(title, text) is expected
