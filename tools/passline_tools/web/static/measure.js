// Shows the chosen photo, and that it is on its way. The form works without this.
const MOST_BYTES = 50e6;
const form = document.getElementById("measure");

if (form) {
  const preview = form.querySelector("img"), button = form.querySelector("button");
  preview.onerror = () => preview.hidden = true;  // few browsers can show HEIC
  form.photo.onchange = () => {
    const [photo] = form.photo.files;
    form.photo.setCustomValidity(photo?.size > MOST_BYTES ? "This is too large: the limit is 50 MB." : "");
    form.querySelector(".drop span").textContent = photo?.name ?? "Take or pick a photo";
    preview.hidden = !photo;
    if (photo) preview.src = URL.createObjectURL(photo);
  };
  form.onsubmit = () => Object.assign(button, {disabled: true, textContent: "Measuring…"});
  onpageshow = () => Object.assign(button, {disabled: false, textContent: "Measure"});
}
