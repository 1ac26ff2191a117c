// Keeps a server-rendered page current, and sends its actions. Reading needs none of this.
"use strict";

const root = document.documentElement;
const BUSY_MS = 1000, IDLE_MS = 3000, SLOW_MS = 60000, READ_DEADLINE_MS = 10000, ACTION_DEADLINE_MS = 120000;
const HEADER = "[data-live]:not(main)";

// The theme is set before the first paint, which is why this script isn't deferred.
root.classList.add("scripted");
applyTheme();

function applyTheme() {
  try {
    if (localStorage.theme) root.dataset.theme = localStorage.theme;
    else delete root.dataset.theme;
  } catch { /* storage is blocked, so the system's theme holds */ }
}

function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next;
  try {
    if (next === system) localStorage.removeItem("theme");
    else localStorage.theme = next;
  } catch { /* it lasts for this page only */ }
}

// Edits `old` to match `fresh` in place, so that focus, scroll, selection and typed text stay.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = old.firstChild;
  for (const [match, child] of pairs) {
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? child, next);
    if (match) morph(match, child);
  }
}

function keyOf(node) {
  return `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
}

function showConnection(state, text) {
  const badge = document.getElementById("connection");
  if (badge.dataset.state === state) return;
  badge.dataset.state = state;
  badge.textContent = text;
  document.getElementById("stale").hidden = state === "live";
  document.getElementById("stale-since").textContent = lastRead.toISOString().slice(11, 19);
}

let timer, newest = 0, lastRead = new Date();

// A search is costly to repeat and an error would only come again, so those pages mostly fetch just the header.
function isContentDue() {
  const { pace } = document.getElementById("main").dataset;
  return pace === "slow" ? Date.now() - lastRead >= SLOW_MS : pace !== "still";
}

async function refresh({ isChanged = false } = {}) {
  clearTimeout(timer);
  if (document.hidden || !document.getElementById("connection")) return;
  const mine = ++newest;
  const isWhole = isChanged ? document.getElementById("main").dataset.pace !== "still" : isContentDue();
  try {
    const reply = await fetch(isWhole ? location.href : "/frame", {
      headers: { Accept: "text/html" },
      signal: AbortSignal.timeout(READ_DEADLINE_MS),
    });
    if (reply.status === 401 || new URL(reply.url).pathname === "/login") return signIn();
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (mine !== newest) return;
    // A proxy's page, or an error, must not replace what was last known.
    if (!page.getElementById("connection")) throw new Error(reply.statusText);
    if (!reply.ok) {
      // Warden's own error page still has a true header.
      for (const region of document.querySelectorAll(HEADER)) morph(region, page.getElementById(region.id));
      throw new Error(reply.statusText);
    }
    // Someone else has signed in from another tab, and may have other controls.
    const isAnotherPerson = !page.getElementById("person").isEqualNode(document.getElementById("person"));
    for (const region of document.querySelectorAll(isWhole ? "[data-live]" : HEADER)) {
      morph(region, page.getElementById(region.id));
    }
    if (isWhole) {
      document.title = page.title;
      lastRead = new Date();
    } else if (isAnotherPerson) {
      return refresh({ isChanged: true });
    }
    showConnection("live", "Live");
  } catch {
    if (mine !== newest) return;
    showConnection("lost", "Reconnecting");
  }
  schedule();
}

function schedule() {
  timer = setTimeout(refresh, document.querySelector("[data-running]") ? BUSY_MS : IDLE_MS);
}

function signIn() {
  location.assign(`/login?next=${encodeURIComponent(location.pathname + location.search)}`);
}

// Warden's own sentences put commands and settings in backticks.
function say(output, sentence) {
  const parts = sentence.split("`");
  const asCode = (text) => Object.assign(document.createElement("code"), { textContent: text });
  output.replaceChildren(...(parts.length % 2 ? parts : [sentence]).map((part, n) => (n % 2 ? asCode(part) : part)));
}

async function act(form) {
  const button = form.querySelector("[type=submit]"), said = form.querySelector("output");
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  said.textContent = "";
  try {
    const reply = await fetch(form.dataset.post, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(Object.fromEntries(new FormData(form))),
      signal: AbortSignal.timeout(ACTION_DEADLINE_MS),
    });
    if (reply.status === 401) return signIn();
    if (!reply.ok) {
      const answer = await reply.json().catch(() => ({}));
      say(said, answer.error ?? `Warden answered with status ${reply.status}.`);
      return;
    }
    form.reset();
    form.closest("dialog")?.close();
    await refresh({ isChanged: true });
    // The control that was used may be gone now, and a keyboard needs somewhere to go on from.
    if (!document.activeElement.checkVisibility() || document.activeElement === document.body) {
      document.getElementById("main").focus({ preventScroll: true });
    }
  } catch {
    said.textContent = "Warden didn't answer, so this may not have been done. Look before you try again.";
  } finally {
    button.ariaDisabled = null;
  }
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.post) return;
  event.preventDefault();
  act(event.target);
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  if (target.closest("[data-closes]")) target.closest("dialog").close();
  if (target.closest("#theme")) toggleTheme();
});

document.addEventListener("visibilitychange", refresh);
document.addEventListener("DOMContentLoaded", () => {
  if (!document.getElementById("connection")) return;
  showConnection("live", "Live");
  schedule();
});
addEventListener("online", refresh);
addEventListener("storage", applyTheme);
