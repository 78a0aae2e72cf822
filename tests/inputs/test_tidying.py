import pytest

from handful import Classifier, load
from handful.inputs.tidying import message_of, sentence_keys, shared_sentences

from made_up import PET_QUERIES, PETS, Words, same_answers

MESSAGE = "My parcel is late & wet."
EARLIER = "Your invoice is attached."


@pytest.mark.parametrize(
    "text",
    [
        "<html><head><style>p {}</style></head><p>My <b>parcel</b> is late &amp; wet.</p></html>",
        f"<div>{MESSAGE}</div><div class=gmail_quote><blockquote>{EARLIER}</blockquote></div>",
        f"{MESSAGE}\n\nOn Mon, 3 May 2021, Desk <d@example.com>\nwrote:\n> {EARLIER}",
        f"{MESSAGE}\r\n\r\nAm 3. Mai 2021 schrieb Desk:\r\n{EARLIER}",
        f"{MESSAGE}\n-----Original Message-----\n{EARLIER}",
        f"{MESSAGE}\nFrom: Desk\nSent: Monday\n\n{EARLIER}",
        f"> {EARLIER}\n{MESSAGE}",
        f"{MESSAGE}\n-- \nHead of invoices",
    ],
)
def test_only_the_message_is_read(text):
    assert message_of(text) == MESSAGE


@pytest.mark.parametrize(
    "text", ["if a <b and c> d", "> all of it is quoted", f"FYI\n> {EARLIER}", "On time, he wrote"]
)
def test_plain_text_and_bare_quotations_are_kept(text):
    assert message_of(text) == text


def test_a_template_of_one_class_is_no_footer():
    texts = [
        f"{opening} Case {n}. Ticket 1234{n}."
        for n, opening in enumerate(["Late."] * 3 + ["Lost."] * 3)
    ]
    assert shared_sentences(list(map(sentence_keys, texts)), "aaabbb") == ("Ticket 0.",)


def test_a_footer_changes_no_answer_and_edits_stay_exact(tmp_path, tiny_text):
    def ticket(text, number=10000):
        return f"<p>{text}</p><hr><p>The fish desk never naps. Your ticket is {number}.</p>"

    tickets = {label: [ticket(t, 10000 + len(t)) for t in texts] for label, texts in PETS.items()}
    found = Classifier(tickets, encoder=Words()).predict(list(map(ticket, PET_QUERIES)))
    same_answers(found, Classifier(PETS, encoder=Words()).predict(PET_QUERIES), within=0.02)
    assert found[0].input == ticket(PET_QUERIES[0])

    # Until a second example comes, nothing shows that the footer is one.
    Classifier({"cat": tickets["cat"][:1]}, encoder=tiny_text).save(tmp_path / "model.handful")
    edited = load(tmp_path / "model.handful")
    edited.add(tickets)
    afresh = Classifier(tickets, encoder=tiny_text)
    same_answers(edited.predict(PET_QUERIES), afresh.predict(PET_QUERIES), within=0.02)
