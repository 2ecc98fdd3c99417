// In place of the theme's search, whose worker cannot start in a site that is opened from a folder.

const MOST_RESULTS = 30;

function searchIn(sections) {
  const input = document.getElementById("mkdocs-search-query");
  const results = document.getElementById("mkdocs-search-results");
  const show = () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = sections
      .map((section) => ({ section, score: score(section, words) }))
      .filter((each) => each.score > 0)
      .sort((a, b) => b.score - a.score)
      .slice(0, MOST_RESULTS);
    results.replaceChildren(...found.map((each) => article(each.section, words[0], sections)));
    if (!found.length && words.length) results.textContent = results.dataset.noResultsText;
  };
  input.value = new URLSearchParams(location.search).get("q") ?? "";
  input.addEventListener("input", show);
  show();
}

// Zero unless it has every word. A whole page repeats its sections, so only those count.
function score({ title, text, location }, words) {
  if (!location.includes("#")) return 0;
  const count = (whole, word) => whole.toLowerCase().split(word).length - 1;
  const hits = words.map((word) => 5 * count(title, word) + Math.sqrt(count(text, word)));
  const isCode = /^(source\/|reference\/api)/.test(location);
  return hits.every(Boolean) ? hits.reduce((a, b) => a + b, 0) / (isCode ? 4 : 1) : 0;
}

function article({ title, text, location }, word, sections) {
  const [element, heading, link, excerpt] = ["article", "h3", "a", "p"].map((tag) =>
    document.createElement(tag),
  );
  const page = sections.find((each) => each.location === location.split("#")[0]).title;
  const from = Math.max(0, text.toLowerCase().indexOf(word) - 60);
  link.href = `${base_url}/${location}`;
  link.textContent = page === title ? title : `${page}: ${title}`;
  excerpt.textContent = `${from ? "…" : ""}${text.slice(from, from + 220)}…`;
  heading.append(link);
  element.append(heading, excerpt);
  return element;
}

if (document.getElementById("mkdocs-search-results")) {
  const script = document.createElement("script");
  script.src = `${base_url}/search/index.js`;
  document.head.append(script);
}
