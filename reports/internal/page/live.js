// A live page fetches its next version, and changes only what differs. So what the reader has opened, focused or scrolled stays.
// An element with data-own is filled by the page's script, and is left alone.
{
  const readers = new Set(["open", "hidden", "tabindex"]);
  const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;

  function patch(shown, next) {
    if (shown.isEqualNode(next) || shown.dataset?.own !== undefined) return;
    if (shown.nodeType !== Node.ELEMENT_NODE) {
      shown.data = next.data;
      return;
    }

    for (const name of new Set([...shown.getAttributeNames(), ...next.getAttributeNames()])) {
      if (readers.has(name)) continue;
      if (next.hasAttribute(name)) shown.setAttribute(name, next.getAttribute(name));
      else shown.removeAttribute(name);
    }

    const wanted = [...next.childNodes];
    const wantedIds = new Set(wanted.map((child) => child.id));
    for (const child of [...shown.children]) {
      if (child.id && !wantedIds.has(child.id)) child.remove();
    }

    const byId = new Map([...shown.children].map((child) => [child.id, child]));
    wanted.forEach((child, i) => {
      const there = shown.childNodes[i] ?? null;
      const kept = child.id ? byId.get(child.id) : there;
      if (kept?.parentNode !== shown || !alike(kept, child)) return void shown.insertBefore(child, there);

      byId.delete(child.id);
      while (shown.childNodes[i] !== kept) shown.childNodes[i].remove();
      patch(kept, child);
    });
    while (shown.childNodes.length > wanted.length) shown.lastChild.remove();
  }

  async function update() {
    const response = await fetch(location.pathname + location.search, { cache: "no-store", signal: AbortSignal.timeout(60_000) });
    if (!response.ok) throw new Error(response.statusText);

    const next = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of document.querySelectorAll("[data-part]")) {
      patch(part, next.querySelector(`[data-part="${part.dataset.part}"]`));
    }

    document.title = next.title;
    document.body.toggleAttribute("data-live", next.body.hasAttribute("data-live"));
    dispatchEvent(new Event("updated"));
  }

  async function follow() {
    const began = performance.now();
    if (!document.hidden && getSelection().isCollapsed) {
      document.getElementById("stalled").hidden = await update().then(() => true, () => false);
    }

    // A large page asks less often, and so takes at most a tenth of the time.
    if (document.body.hasAttribute("data-live")) setTimeout(follow, Math.max(2000, 9 * (performance.now() - began)));
  }

  if (document.body.hasAttribute("data-live")) setTimeout(follow, 2000);
}
