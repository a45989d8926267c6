// A login in another tab replaces the CSRF token, so every form is sent with the present one.
// The admin loads this too.

for (const type of ["formdata", "htmx:configRequest"]) {
  document.addEventListener(type, (event) => {
    const fields = event.formData ?? event.detail.formData;
    const token = document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
    if (token && fields.has("csrfmiddlewaretoken")) fields.set("csrfmiddlewaretoken", token);
  });
}
