"""The admin, used through its forms as a browser would send them."""

from html.parser import HTMLParser

from django.test import Client

from jobsvc.tenants.models import AuditEntry


class FormValues(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.values, self.select, self.textarea = {}, None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and "name" in given and (given.get("type") != "checkbox" or "checked" in given):
            default = "on" if given.get("type") == "checkbox" else ""
            self.values.setdefault(given["name"], []).append(given.get("value", default))
        elif tag == "select":
            self.select = given["name"]
        elif tag == "option" and "selected" in given:
            self.values[self.select] = given["value"]
        elif tag == "textarea":
            self.textarea = given["name"]

    def handle_data(self, data):
        if self.textarea:
            self.values[self.textarea], self.textarea = data.removeprefix("\n"), None


class Admin:
    """Paths are within /admin/. A value of None unticks a box."""

    def __init__(self, user):
        self.client = Client()
        self.client.force_login(user)

    def get(self, path, **query):
        response = self.client.get(f"/admin/{path}", query)
        assert response.status_code == 200
        return response

    def rows(self, path, **query):
        return [str(row) for row in self.get(path, **query).context["cl"].result_list]

    def form(self, path):
        return FormValues(self.get(path).text).values

    def send(self, path, form, **values):
        data = {name: value for name, value in (form | values).items() if value is not None}
        return self.client.post(f"/admin/{path}", data)

    def save(self, path, form=None, **values):
        response = self.send(path, form or self.form(path), **values)
        assert response.status_code == 302, response.context["errors"]

    def refused(self, path, **values):
        """The errors by field."""
        response = self.send(path, self.form(path), **values)
        assert response.status_code == 200
        return response.context["adminform"].form.errors

    def act(self, path, action, ids, **values):
        """The messages that follow."""
        data = {"action": action, "_selected_action": list(ids), "confirmed": "1"} | values
        return [
            str(message)
            for message in self.client.post(f"/admin/{path}", data, follow=True).context["messages"]
        ]


def audited():
    return list(
        AuditEntry.objects.filter(via="admin", actor="root").order_by("id").values_list("action", "subject")
    )


def rows_for(prefix, *rows, first=0):
    """The fields of rows added to an inline table that already has `first`."""
    fields = {
        f"{prefix}-{n}-{name}": value for n, row in enumerate(rows, first) for name, value in row.items()
    }
    return fields | {f"{prefix}-TOTAL_FORMS": first + len(rows)}
