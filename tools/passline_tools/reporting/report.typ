#let report = json("report.json")
#let (faint, rule) = (rgb("#5b6875"), 0.5pt + rgb("#dde3e9"))
#let tones = (PASS: "#188038", FAIL: "#c82020", ERROR: "#a85f00", MEASURED: "#2060b0", marginal: "#7a6a00")

#set document(title: report.title)
#set text(font: ("DejaVu Sans", "Noto Sans CJK SC"), size: 8.5pt, fill: rgb("#17212b"))
#set page(paper: "a4", margin: 18mm, footer: context text(fill: faint, size: 7pt)[
  Passline #h(1fr) #counter(page).display("1 / 1", both: true)
])
#show heading: set block(above: 1.8em, below: 0.9em)
// A long name with no space in it must still be able to wrap.
#show regex("[!-~]{36,}"): word => word.text.clusters().map(box).join()

#let cell(value) = if type(value) == str { value } else { text(fill: rgb(tones.at(value.tone)), strong(value.text)) }

#let picture(part) = block(breakable: false, layout(room => {
  let wide = image(part.file, width: room.width)
  if measure(wide).height > 105mm { image(part.file, height: 105mm) } else { wide }
  block(above: 0.6em, text(fill: faint, size: 7.5pt, part.caption))
}))

#text(size: 17pt, strong(report.title))
#block(above: 0.9em, text(fill: faint, report.subtitle))
#line(length: 100%, stroke: 1pt + rgb("#1d5fb8"))

#for part in report.blocks {
  if part.kind == "heading" {
    heading(level: 2, part.text)
  } else if part.kind == "paragraph" {
    par(cell(part.text))
  } else if part.kind == "facts" {
    let known = part.facts.pairs().filter(((_, value)) => value not in (none, ""))
    let cells = known.map(((name, value)) => (text(fill: faint, name), cell(value)))
    grid(columns: (32mm, 1fr), row-gutter: 0.75em, ..cells.flatten())
  } else if part.kind == "table" {
    table(
      columns: part.header.len(),
      stroke: (_, _) => (bottom: rule),
      inset: (left: 0pt, right: 9pt, y: 4.5pt),
      table.header(..part.header.map(name => text(fill: faint, size: 7.5pt, strong(name)))),
      ..part.rows.flatten().map(cell),
    )
  } else if part.kind == "picture" {
    picture(part)
  } else {
    grid(columns: (1fr,) * 3, gutter: 4mm, ..part.pictures.map(picture))
  }
}
