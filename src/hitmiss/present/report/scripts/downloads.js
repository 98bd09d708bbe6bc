// Saves the files that the page holds packed.
import { element } from "./common.js";

async function saveFile(button) {
  const bytes = Uint8Array.from(atob(button.dataset.gzip), (letter) => letter.charCodeAt(0));
  const file = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).blob();
  element("a", { href: URL.createObjectURL(file), download: button.dataset.file }).click();
}

for (const button of document.querySelectorAll("[data-gzip]")) button.addEventListener("click", () => saveFile(button));
