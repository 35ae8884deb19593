// Keeps the operator's screen current. Without an answer it takes the verdict down, since a stale PASS would mislead.
const EVERY = 400, PATIENCE = 3000;

async function refresh() {
  const response = await fetch("/live", {signal: AbortSignal.timeout(PATIENCE)});
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = document.createElement("div");
  fresh.innerHTML = await response.text();
  const changed = [...fresh.children].filter(part => !part.isEqualNode(document.getElementById(part.id)));
  // Pictures are decoded before they are shown, so that nothing flickers. The verdict waits only briefly for them.
  const pictures = changed.flatMap(part => [...part.querySelectorAll("img")]).map(image => image.decode());
  await Promise.race([Promise.allSettled(pictures), new Promise(resolve => setTimeout(resolve, 150))]);
  for (const part of changed) document.getElementById(part.id).replaceWith(part);
}

async function keepCurrent() {
  try {
    await refresh();
    document.body.classList.remove("lost");
  } catch {
    document.getElementById("verdict").replaceWith(document.getElementById("lost").content.cloneNode(true));
    document.body.classList.add("lost");
  }
  setTimeout(keepCurrent, EVERY);
}

keepCurrent();
