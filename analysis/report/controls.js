// Copy buttons, figures that can be enlarged, and a sign on tables that scroll.

function button(text, action) {
  const node = Object.assign(document.createElement("button"), { textContent: text });
  node.className = "control";
  node.addEventListener("click", () => action(node));
  return node;
}

for (const block of document.querySelectorAll("pre.command")) {
  block.after(
    button("Copy", async (node) => {
      getSelection().selectAllChildren(block);
      // A page that is not served securely has only the older way to the clipboard.
      const copied = await navigator.clipboard?.writeText(block.textContent).then(
        () => true,
        () => false,
      );
      node.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected";
      setTimeout(() => (node.textContent = "Copy"), 2000);
    }),
  );
}

for (const figure of document.querySelectorAll("figure")) {
  const image = figure.querySelector("img");
  const toggle = button("Enlarge", (node) => {
    node.textContent = figure.classList.toggle("enlarged") ? "Fit" : "Enlarge";
  });
  figure.querySelector("h3").after(toggle);
  const update = () => (toggle.hidden = Number(image.getAttribute("width")) <= figure.clientWidth);
  new ResizeObserver(update).observe(figure);
}

for (const box of document.querySelectorAll(".scroll")) {
  const sign = Object.assign(document.createElement("p"), { className: "note hint sideways" });
  sign.textContent = "Scroll sideways for more columns →";
  box.before(sign);
  sign.hidden = true;
  const update = () => (sign.hidden = box.scrollWidth <= box.clientWidth + 1);
  new ResizeObserver(() => requestAnimationFrame(update)).observe(box);
}
