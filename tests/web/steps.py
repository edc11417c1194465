"""What a user does on a page. Each step returns the text of the page that it leads to."""


def follow(page, target):
    with page.expect_navigation():
        target.click()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return page.inner_text("main")


def press(page, name, role="button"):
    return follow(page, page.get_by_role(role, name=name, exact=True))


def send(page, name, text):
    page.get_by_label("File").set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})
    return press(page, "Upload")
