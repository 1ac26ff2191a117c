// The copy buttons of an incident's page, and its links into a list that is folded.
"use strict";

const COPIED_MS = 3000;

async function copyText(button) {
  const said = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(JSON.parse(button.dataset.copy));
    said.textContent = "Copied";
    setTimeout(() => { said.textContent = ""; }, COPIED_MS);
  } catch {
    // A browser offers its clipboard only to HTTPS and to localhost, and a person may refuse it.
    said.textContent = "The browser didn't allow that. Select the text, or download it.";
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-copy]");
  if (button) copyText(button);
  const link = target.closest("#axis a");
  const folded = link && document.querySelector(link.hash).closest("details");
  if (folded) folded.open = true;
});
