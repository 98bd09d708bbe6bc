// Marks the section in view, and unfolds what a link or the printer needs.

const navigationLinks = [...document.querySelectorAll("nav a")];

function markSection() {
  const isPassed = (link) => document.querySelector(link.hash).getBoundingClientRect().top < 200;
  const current = navigationLinks.findLast(isPassed) ?? navigationLinks[0];
  if (current.hasAttribute("aria-current")) return;
  for (const link of navigationLinks) link.removeAttribute("aria-current");
  current.setAttribute("aria-current", "location");
  current.parentElement.scrollLeft = current.offsetLeft - 100;
}

window.addEventListener("scroll", markSection, { passive: true });
markSection();

for (const link of navigationLinks) {
  link.addEventListener("click", () =>
    document.querySelector(`${link.hash} > details:only-child`)?.setAttribute("open", ""),
  );
}

window.addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  const unfold = (open) => {
    for (const one of folded) one.open = open;
  };
  unfold(true);
  window.addEventListener("afterprint", () => unfold(false), { once: true });
});
