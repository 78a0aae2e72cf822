"""The workbench, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from handful import Classifier, Tagger, Verifier, load

from made_up import PETS, Pixels, Words, swatch, write_swatches

MARKUP = '<img src=x onerror="window.ran=1">'
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(serve, browser):
    """Open a model's page. It may raise no error, and ask no other host for anything."""
    faults, page = [], browser.new_page()
    page.on("pageerror", faults.append)

    def start(model, **access):
        page.client = serve(model, **access)
        own = str(page.client.base_url)
        page.on("request", lambda request: own in request.url or faults.append(request.url))
        page.goto(own)
        return page

    yield start
    page.close()
    assert faults == []


def enter(box, text):
    box.fill(text)
    box.press("Enter")


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        button.click()
    chooser.value.set_files(files)


def test_classes_are_named_taught_tried_corrected_and_undone(visit, tiny_text):
    page = visit(Classifier(encoder=tiny_text))
    for name, texts in (("cat", PETS["cat"]), (MARKUP, [*PETS["dog"], MARKUP])):
        enter(page.get_by_label("Name a class"), name)
        enter(page.get_by_label(f"Texts of “{name}”"), "\n".join(texts))
    expect(page.locator("#accuracy")).to_contain_text("from 9 held-out examples")

    enter(page.get_by_label("Type or paste a text"), "my cat purrs")
    verdict = page.locator("#try .verdict")
    expect(verdict).to_contain_text("% sure")
    expect(page.locator("#try li").first).to_contain_text("purrs")
    page.locator("#try").get_by_role("button", name=MARKUP).click()
    expect(page.get_by_role("article", name=MARKUP)).to_contain_text("6 examples")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("article", name=MARKUP)).to_contain_text("5 examples")
    expect(verdict).to_contain_text("cat")

    with page.expect_download() as download:
        page.get_by_role("button", name="Download model").click()
    assert load(download.value.path()).info()["classes"] == {MARKUP: 5, "cat": 4}
    assert page.locator("img").count() == 0
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_a_table_is_labelled_from_the_keyboard_and_downloaded(visit, tmp_path):
    page = visit(Classifier(PETS, encoder=Words()))
    (tmp_path / "in.csv").write_text("id,text\n1,cow moos\n2,hen clucks\n3,owl hoots\n")
    choose(page, page.locator("#batch").get_by_text("Choose files"), tmp_path / "in.csv")
    subject, shown = page.locator("#batch .answer:focus .subject"), []
    for key in ("2", "u", "3", "s", "Enter"):
        expect(subject).to_be_visible()
        shown.append(subject.inner_text())
        page.keyboard.press(key)
        expect(subject.filter(has_text=shown[-1])).to_have_count(0)
    assert shown[0] == shown[2]
    expect(page.locator("#batch")).to_contain_text("nothing more to label")
    expect(page.locator("#accuracy")).to_contain_text("from 14 held-out examples")
    with page.expect_download() as download:
        page.get_by_text("Download results").click()
    assert f"{shown[0]},fish," in download.value.path().read_text()


def test_pictures_are_taught_by_folder_and_tried_by_dropping(visit, tmp_path):
    page = visit(Classifier(encoder=Pixels()))
    (write_swatches(tmp_path / "set") / ".DS_Store").write_text("litter")
    choose(page, page.locator("#import").get_by_text("Choose a folder"), tmp_path / "set")
    expect(page.locator("#classes img")).to_have_count(9)
    page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth)")

    swatch("blue", 7).save(tmp_path / "new.png")
    dropped = page.evaluate_handle(
        """(bytes) => {
          const data = new DataTransfer();
          data.items.add(new File([new Uint8Array(bytes)], "new.png"));
          return data;
        }""",
        list((tmp_path / "new.png").read_bytes()),
    )
    page.dispatch_event("#try", "drop", {"dataTransfer": dropped})
    expect(page.locator("#try .verdict")).to_contain_text("blue")
    expect(page.locator("#try li img")).to_have_count(3)


def test_a_verifier_is_shown_side_by_side_behind_a_token(visit):
    page = visit(
        Verifier(encoder=Words(), threshold=0.5), loopback=False, token="s3", writable=False
    )
    enter(page.get_by_label("asks for its token"), "s3")
    page.get_by_label("The first text").fill("the cat naps")
    for text, verdict in (("the cat naps here", "The same"), ("tax forms", "Different")):
        enter(page.get_by_label("The second text"), text)
        expect(page.locator(".verdict")).to_contain_text(verdict)
    expect(page.get_by_role("button", name="Undo")).to_be_hidden()


@pytest.mark.real
def test_selected_words_become_entities(visit):
    page = visit(Tagger(labels=["city", "dish"]))
    text = "🎉 We flew to Lisbon and ate zorbleflax there"
    enter(page.get_by_label("Type or paste a text"), text)
    expect(page.locator("mark[data-label^=city]")).to_have_text("Lisbon")
    for mark in page.locator("mark:not([data-label^=city])").all()[::-1]:
        mark.click()
    page.evaluate(
        """() => {
          const rest = document.querySelector(".marked").lastChild;
          getSelection().setBaseAndExtent(rest, 11, rest, 15);
        }"""
    )
    page.get_by_role("button", name="dish", exact=True).click()
    page.get_by_text("Teach this text").click()
    expect(page.get_by_role("article", name="dish")).to_contain_text("1 example")
    [example] = load(page.client.desk.file).examples
    assert example.shown == "🎉 We flew to [Lisbon](city) and ate [zorbleflax](dish) there"
