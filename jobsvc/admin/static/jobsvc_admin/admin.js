// What a change form would take away for good, as sentences.
function losses(form) {
  const found = [];
  const leaving = [...form.querySelectorAll('input[name^="memberships-"][name$="-DELETE"]:checked')].map(
    (box) => box.closest("tr").querySelector("select").selectedOptions[0].text,
  );
  if (leaving.length) {
    const count = `${leaving.length} membership${leaving.length > 1 ? "s" : ""}`;
    found.push(`This ends ${count} (${leaving.join(", ")}), with the service tokens and waiting jobs that came of it.`);
  }
  const active = form.querySelector('input[name="is_active"]');
  if (active?.defaultChecked && !active.checked) {
    found.push("Switching this user off ends their sessions and revokes their tokens for good.");
  }
  return found;
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  const warning = losses(form).join("\n");
  // The second click of a double click would be refused, and hide that the first one worked.
  if (form.dataset.sent || (warning && !confirm(`${warning}\n\nSave?`))) {
    event.preventDefault();
    return;
  }
  form.dataset.sent = "true";
});

addEventListener("pageshow", () => {
  for (const form of document.forms) delete form.dataset.sent;
});
