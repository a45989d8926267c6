"""The portal through Django's test client."""

from html.parser import HTMLParser

from django.test import Client

HTMX = {"HX-Request": "true"}


class Visitor:
    """Paths without a leading slash are within the person's tenant."""

    def __init__(self, person, **options):
        self.person, self.client = person, Client(**options)
        self.client.force_login(person.user)

    def url(self, path):
        return path if path.startswith("/") else f"/t/{self.person.tenant}/{path}"

    def get(self, path, **options):
        return self.client.get(self.url(path), follow=True, **options)

    def post(self, path, data=None, **options):
        return self.client.post(self.url(path), data, follow=True, **options)


class Html(HTMLParser):
    """A response's `text` with its spaces collapsed, and its `elements` as (tag, attributes)."""

    def __init__(self, response):
        super().__init__()
        self.pieces, self.elements = [], []
        self.feed(response.text)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.elements if attribute in attributes]

    def by_id(self, id):
        return next((attributes for _, attributes in self.elements if attributes.get("id") == id), None)


def text_of(response):
    return Html(response).text
