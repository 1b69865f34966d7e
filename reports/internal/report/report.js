{
  const byId = (id) => document.getElementById(id);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const search = byId("search"), tally = byId("tally"), trouble = byId("trouble");
  const mostMatches = 1000;
  let matches = [], current = -1, searched = "", timer;
  // The search closes what it has opened, once it moves on.
  let opened = [];
  // The step that j and k move from: the last that was focused, linked to or found.
  let cursor = null;
  byId("finder").hidden = trouble.parentElement.hidden = false;

  const highlight = (name, ranges) => window.Highlight && CSS.highlights.set(name, new Highlight(...ranges));
  const amount = () => matches.length + (matches.length === mostMatches ? "+" : "");

  // collect adds an element's matches, which may span its children, and reports whether it has any.
  function collect(element, pattern) {
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    let node = null, end = 0, any = false;
    const place = (offset, atEnd) => {
      while (offset > end || (offset === end && !atEnd)) {
        node = texts.nextNode();
        end += node.length;
      }
      return [node, offset - end + node.length];
    };

    for (const found of element.textContent.matchAll(pattern)) {
      any = true;
      if (matches.length === mostMatches) break;

      const range = new Range();
      range.setStart(...place(found.index, false));
      range.setEnd(...place(found.index + found[0].length, true));
      matches.push(range);
    }
    return any;
  }

  function filter() {
    clearTimeout(timer);
    searched = search.value;
    matches = [];
    current = -1;

    const pattern = new RegExp(searched.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
    const holds = (element) => !searched || collect(element, pattern);

    for (const phase of all(".phase")) {
      const steps = all(".step", phase);
      const wanted = new Set(steps.filter((step) => !trouble.checked || step.matches(".notable")));
      const named = wanted.size > 0 && holds(phase.firstElementChild);
      for (const step of steps) step.hidden = !wanted.has(step) || !(holds(step) || named);
      phase.hidden = steps.every((step) => step.hidden);
    }
    for (const entry of all(".data tbody tr, .file")) entry.hidden = !holds(entry);

    highlight("found", matches);
    highlight("current", []);
    tally.textContent = searched ? `${amount()} ${matches.length === 1 ? "match" : "matches"}` : "";
  }

  // unfold shows an element, and returns the details that it had to open for that.
  function unfold(element) {
    const folded = [];
    for (let around = element; around; around = around.parentElement) {
      around.hidden &&= false;
      if (around.matches("details:not([open])")) folded.push(around);
    }
    for (const details of folded) details.open = true;
    return folded;
  }

  function visit(by) {
    if (search.value !== searched) filter();
    if (!matches.length) return;

    current = (Math.max(current, by < 0 ? 0 : -1) + by + matches.length) % matches.length;
    const range = matches[current], holder = range.startContainer.parentElement;

    for (const details of opened) details.open = details.contains(holder);
    opened = [...opened.filter((details) => details.open), ...unfold(holder)];
    cursor = holder.closest(".step") ?? holder.closest(".phase")?.querySelector(".step:not([hidden])") ?? cursor;

    holder.scrollIntoView({ block: "center" });
    const log = holder.closest(".log");
    if (log) log.scrollTop += range.getBoundingClientRect().top - log.getBoundingClientRect().top - log.clientHeight / 2;
    scrollBy(0, range.getBoundingClientRect().top - innerHeight / 2);

    highlight("current", [range]);
    tally.textContent = `${current + 1} of ${amount()}`;
  }

  function endSearch() {
    const found = current >= 0 && cursor?.contains(matches[current].startContainer);
    search.value = "";
    search.blur();
    filter();
    opened = [];
    if (found) cursor.scrollIntoView();
  }

  function move(by) {
    const steps = all(".step"), at = steps.indexOf(cursor);
    const ahead = by > 0 ? steps.slice(at + 1) : steps.slice(0, Math.max(at, 0)).reverse();
    (ahead.find((step) => !step.hidden) ?? cursor)?.firstElementChild.focus();
  }

  function reveal(hash) {
    const target = byId(hash.slice(1)), step = target?.closest(".step");
    if (!step) return;

    all(".linked").forEach((lane) => lane.classList.remove("linked"));
    if (target !== step) target.classList.add("linked");

    unfold(target);
    cursor = step;
    step.firstElementChild.focus({ preventScroll: true });

    // Steps out of sight have only a guessed height, and those around the target get their own in the next frames.
    step.style.contentVisibility = "visible";
    target.scrollIntoView();
    requestAnimationFrame(() => requestAnimationFrame(() => cursor === step && target.scrollIntoView()));
  }

  // The address names the step that was opened last, so that it can be sent to someone.
  function noteInAddress(step, opens) {
    const named = byId(location.hash.slice(1))?.closest(".step") === step;
    if (!opens && !named) return;
    try {
      history.replaceState(null, "", opens ? `#${step.id}` : location.href.split("#")[0]);
    } catch {
      // A sandboxed frame has no address of its own.
    }
  }

  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']"), summary = event.target.closest(".step > summary");
    // A link to where the address is already changes nothing, so no event tells of it.
    if (link?.getAttribute("href") === location.hash) setTimeout(reveal, 0, location.hash);
    if (summary) noteInAddress(summary.parentElement, !summary.parentElement.open);
  });
  addEventListener("focusin", ({ target }) => { cursor = target.closest?.(".step") ?? cursor; });

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;

    const follow = (rel) => () => document.querySelector(`a[rel=${rel}]`)?.click();
    const startSearch = () => { search.focus(); search.select(); };
    const keys = event.target === search
      ? { Enter: () => visit(event.shiftKey ? -1 : 1), Escape: endSearch }
      : { "/": startSearch, j: () => move(1), k: () => move(-1), "[": follow("prev"), "]": follow("next") };
    if (!keys[event.key]) return;

    event.preventDefault();
    keys[event.key]();
  });

  search.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(filter, 150);
  });
  trouble.addEventListener("change", filter);
  addEventListener("hashchange", () => reveal(location.hash));

  const filters = () => search.value || trouble.checked;

  // After Back, the browser fills the filters in again, with no event of theirs.
  addEventListener("pageshow", () => setTimeout(() => {
    if (!filters()) return;
    filter();
    reveal(location.hash);
  }));
  addEventListener("updated", () => {
    if (!filters()) return;
    const was = current;
    filter();
    current = Math.min(was, matches.length - 1);
  });

  // A grid that is larger than its frame starts at its first failure.
  for (const frame of all(".pairs")) {
    const cell = frame.querySelector("td.failed");
    if (cell) frame.scrollTo(cell.offsetLeft - frame.clientWidth / 2, cell.offsetTop - frame.clientHeight / 2);
  }

  reveal(location.hash);
}
