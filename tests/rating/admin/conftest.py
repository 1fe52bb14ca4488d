import html
import re
from html.parser import HTMLParser

import pytest


class Forms(HTMLParser):
    """What each POST form of a page would send, with its buttons."""

    def __init__(self, text):
        super().__init__()
        self.forms, self._select, self._button = [], None, None
        self.feed(text)

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        if tag == "form":
            self.forms.append({"action": attributes.get("action"), "fields": {}, "buttons": []})
        elif not self.forms:
            return
        fields = self.forms[-1]["fields"]
        if tag == "input" and "name" in attributes and attributes.get("type") != "file":
            if attributes.get("type") not in ("checkbox", "radio") or "checked" in attributes:
                fields.setdefault(attributes["name"], []).append(attributes.get("value") or "")
        elif tag == "select":
            self._select = attributes["name"]
        elif tag == "option" and self._select and ("selected" in attributes or self._select not in fields):
            fields[self._select] = [attributes.get("value", "")]
        elif tag == "button":
            self._button = attributes | {"text": ""}
            self.forms[-1]["buttons"].append(self._button)

    def handle_data(self, data):
        if self._button:
            self._button["text"] += data.strip()

    def handle_endtag(self, tag):
        self._select = None if tag == "select" else self._select
        self._button = None if tag == "button" else self._button


class Page:
    """A page of the admin as its user has it open, however stale it has become."""

    def __init__(self, client, reply):
        self.client, self.reply, self.status = client, reply, reply.status_code
        self.url, self.html = reply.wsgi_request.get_full_path(), reply.content.decode()
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.html)).split())

    def buttons(self):
        forms = Forms(self.html).forms
        return {button["text"]: (form, button) for form in forms for button in form["buttons"] if "type" not in button}

    def link(self, ending):
        return html.unescape(re.search(rf'href="([^"]*{ending})"', self.html)[1])

    def press(self, text, **fields):
        form, button = self.buttons()[text]
        data = form["fields"] | ({button["name"]: button.get("value") or ""} if "name" in button else {}) | fields
        target = button.get("formaction") or form["action"] or self.url
        return Page(self.client, self.client.post(target, data, follow=True, headers={"Referer": self.url}))


@pytest.fixture
def visit():
    return lambda client, url: Page(client, client.get(url, follow=True))


@pytest.fixture
def edit(visit):
    """Sets the rate under 500 lb of the first or second lane, and gives the review page of the draft."""

    def edit_and_review(client, version, rate, row=0):
        saved = visit(client, f"/admin/versions/{version.pk}/").press("Save to draft", **{f"{row}-breaks_0": rate})
        return visit(client, re.search(r'href="([^"]*/review/)"', saved.html)[1])

    return edit_and_review
