"""What a paper needs: each figure and table as a file, and all of them in one Word file."""

# ruff: noqa: RUF001

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from math import ceil
from pathlib import Path

import docx
import numpy as np
import pandas as pd
from docx.document import Document as WordFile
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Emu, Inches, Pt, RGBColor
from docx.table import _Cell
from docx.text.paragraph import Paragraph

from aucdiff import __version__
from aucdiff.report.document import Document, Group, Strong, Table, file_name
from aucdiff.report.formats.records import to_csv, whole_tables
from aucdiff.report.formats.saving import AnyPath, export_target, write_folder
from aucdiff.report.plots.figures import figure_of, pictures, saved
from aucdiff.report.plots.style import Picture
from aucdiff.report.results import Results
from aucdiff.report.view import Views
from aucdiff.report.words.methods import methods_paragraph
from aucdiff.report.words.outline import content, for_readers
from aucdiff.results.gate import Gate

_LINE, _TALLEST_FIGURE = Inches(6.5), Inches(8)
_TABLE_SIZE = Pt(9)
_ROWS_KEPT_TOGETHER = 35
# In letters of a table's small type: a page's width, the space between columns, the longest
# word that stays whole, and the most that a cell may ask for.
_PAGE, _PADDING, _LONGEST_WORD, _WIDEST = 76, 2, 18, 30
_LINES_ON_PAGE = 40


def export(results: Results, folder: AnyPath, gate: Gate | None = None) -> list[Path]:
    """Write the files, and give their paths. All are made before any is written."""
    target, views = export_target(folder), Views(results)
    document = for_readers(content(views, gate, folded=False, for_paper=True))
    every = [picture for some in pictures(views, for_paper=True).values() for picture in some]
    files, figures, captions = {}, [], []
    for stem, picture in zip(_stems([picture.name for picture in every]), every, strict=True):
        figure = figure_of(picture, titled=False)
        for kind in ("svg", "pdf", "png"):
            files[f"figure-{stem}.{kind}"] = saved(figure, kind)
        figures.append((picture, files[f"figure-{stem}.png"]))
        captions.append(f"Figure {len(figures)} (figure-{stem}). {picture.caption}")
    tables = document.tables
    for stem, table in zip(_stems([table.title for table in tables]), tables, strict=True):
        files[f"table-{stem}.tex"] = to_latex(table).encode()
        files[f"table-{stem}.csv"] = to_csv(_frame(table)).encode()
    frames = whole_tables(results, but="areas")
    if results.pooled is not None:
        pooled = whole_tables(results.pooled, but="areas")
        frames |= {f"pooled-{title}": table for title, table in pooled.items()}
    if gate is not None:
        frames["gate"] = gate.tests
    files |= {f"{title}.csv": to_csv(t).encode() for title, t in frames.items() if len(t)}
    methods, references = methods_paragraph(views, gate)
    files["methods.txt"] = "\n\n".join([methods, *references]).encode() + b"\n"
    files["captions.txt"] = "\n\n".join(captions).encode() + b"\n"
    files["tables.docx"] = _word_file(document, methods, references, figures)
    write_folder(target, files, results.study.sources)
    return [target / name for name in files]


def _stems(titles: list[str]) -> list[str]:
    """Names for files, numbered where two would be alike."""
    stems = [file_name(title) for title in titles]
    uses = Counter(stems)
    return [stem if uses[stem] == 1 else f"{stem}--{k}" for k, stem in enumerate(stems, 1)]


def _frame(table: Table) -> pd.DataFrame:
    rows = [[group.heading, *row] for group in table.groups for row in group.rows]
    frame = pd.DataFrame(rows, columns=["group", *table.columns], dtype=object)
    return frame if any(group.heading for group in table.groups) else frame.iloc[:, 1:]


def _least_widths(table: Table) -> list[int]:
    """In letters, for each column, if its cells wrap at every space."""
    longest = (max(map(len, " ".join(cells).split()), default=0) for cells in table.by_column)
    return [min(letters, _LONGEST_WORD) + _PADDING for letters in longest]


def _width_shares(table: Table) -> list[float]:
    """Each column's share of the page. Room to spare goes to the cells that would wrap."""
    least, whole = np.array(_least_widths(table)), [max(map(len, own)) for own in table.by_column]
    wanted = np.maximum(np.minimum(whole, _WIDEST) + _PADDING - least, 0)
    widths = least + wanted * np.clip((_PAGE - least.sum()) / max(wanted.sum(), 1), 0, 1)
    return (widths / widths.sum()).tolist()


def _fitting_parts(table: Table) -> list[Table]:
    """The table itself; or if it is too wide for a page, halves that each repeat the names."""
    if len(table.columns) <= 2 or sum(_least_widths(table)) <= _PAGE:
        return [table]
    return [part for half in table.split(2) for part in _fitting_parts(half)]


def _word_file(
    document: Document, methods: str, references: list[str], figures: list[tuple[Picture, bytes]]
) -> bytes:
    file = _blank_file(document.title)

    def add(texts: Sequence[str], heading: str = "", style: str | None = None) -> None:
        if texts and heading:
            file.add_heading(heading, 2)
        for text in texts:
            file.add_paragraph(_typeset(text), style)

    add([methods], "Methods")
    file.add_heading("Results", 2)
    if document.gate is not None:
        add([document.gate.heading])
        add(document.gate.sentences, style="List Bullet")
    add(document.verdict)
    tallies = [text for section in document.sections for text in section.sentences]
    add(document.findings + tallies, style="List Bullet")
    for number, table in enumerate(document.tables, 1):
        _caption(file, "Table", number, table.caption).paragraph_format.keep_with_next = True
        for part in _fitting_parts(table):
            _word_table(file, part)
    for number, (picture, image) in enumerate(figures, 1):
        _figure(file, picture, image)
        _caption(file, "Figure", number, picture.caption)
    add(references, "References")
    add([f"{label}: {text}" for label, text in document.background.items()], "About these results")
    add(document.notes, "Notes")
    file.save(content := BytesIO())
    return content.getvalue()


def _blank_file(title: str) -> WordFile:
    file = docx.Document()
    file.core_properties.title, file.core_properties.author = title[:255], ""
    file.core_properties.comments = f"aucdiff {__version__}"
    for section in file.sections:
        section.left_margin = section.right_margin = Inches(1)
    file.styles["Normal"].font.name = "Times New Roman"
    for style in ("Heading 1", "Heading 2", "Caption"):
        file.styles[style].font.color.rgb = RGBColor(0, 0, 0)
    caption = file.styles["Caption"]
    caption.font.bold, caption.font.size = False, Pt(10)
    caption.paragraph_format.space_before = Pt(8)
    file.add_heading(title, 1)
    return file


def _caption(file: WordFile, kind: str, number: int, text: str) -> Paragraph:
    """Its number is a field, as Word's own captions have, so that it can be cited and moved."""
    paragraph = file.add_paragraph(style="Caption")
    paragraph.add_run(f"{kind} ").bold = True
    for code in (
        '<w:fldChar {} w:fldCharType="begin"/>',
        rf"<w:instrText {{}}>SEQ {kind} \* ARABIC</w:instrText>",
        '<w:fldChar {} w:fldCharType="separate"/>',
        f"<w:t {{}}>{number}</w:t>",
        '<w:fldChar {} w:fldCharType="end"/>',
    ):
        run = paragraph.add_run()
        run.bold = True
        run._r.append(parse_xml(code.format(nsdecls("w"))))
    paragraph.add_run(". ").bold = True
    paragraph.add_run(text)
    return paragraph


def _figure(file: WordFile, picture: Picture, image: bytes) -> None:
    paragraph = file.add_paragraph()
    paragraph.alignment, paragraph.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
    shape = paragraph.add_run().add_picture(BytesIO(image))
    scale = min(_LINE / shape.width, _TALLEST_FIGURE / shape.height, 1)
    shape.width, shape.height = Emu(int(scale * shape.width)), Emu(int(scale * shape.height))
    shape._inline.docPr.set("descr", picture.description)


def _word_table(file: WordFile, table: Table) -> None:
    """With rules above and below the header and at the foot, as journals set them."""
    grid, words = file.add_table(0, len(table.columns)), table.holds_words
    for column, share in zip(grid.columns, _width_shares(table), strict=True):
        column.width = Emu(int(share * _LINE))
    is_short = len(table.rows) <= _ROWS_KEPT_TOGETHER

    def add(texts: list[str], *, is_header: bool = False) -> None:
        for cell, text, left in zip(grid.add_row().cells, texts, words, strict=True):
            paragraph = _fill(cell, text if left else _typeset(text), keep=is_header or is_short)
            paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if left else WD_ALIGN_PARAGRAPH.RIGHT
            paragraph.runs[0].bold = is_header or isinstance(text, Strong)

    add(table.columns, is_header=True)
    # python-docx has no property for a header that repeats on each page, nor for borders.
    grid.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    for group in table.groups:
        if group.heading:
            cells = grid.add_row().cells
            _fill(cells[0].merge(cells[-1]), group.heading, keep=True).runs[0].italic = True
        for row in group.rows:
            add(row)
    for index, sides in ((0, ("top", "bottom")), (-1, ("bottom",))):
        rules = "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side in sides)
        for cell in grid.rows[index].cells:
            borders = parse_xml(f"<w:tcBorders {nsdecls('w')}>{rules}</w:tcBorders>")
            cell._tc.get_or_add_tcPr().append(borders)
    file.add_paragraph().add_run(" ".join(table.footnotes)).font.size = Pt(8)


def _fill(cell: _Cell, text: str, *, keep: bool) -> Paragraph:
    paragraph = cell.paragraphs[0]
    layout = paragraph.paragraph_format
    layout.keep_with_next, layout.space_before, layout.space_after = keep, Pt(1), Pt(1)
    paragraph.add_run(text).font.size = _TABLE_SIZE
    return paragraph


def _typeset(text: str) -> str:
    """A true minus sign, after which Word does not break the line as it does after a hyphen."""
    return re.sub(r"(?<![^ (])-(?=\d+\.\d)", "\N{MINUS SIGN}", text)


def to_latex(table: Table) -> str:
    """Floats across the whole page, which suit one column and two alike."""
    pages = [page for part in _fitting_parts(table) for page in _pages(part)]
    caption = escaped(table.caption or table.title)
    continued = rf"\addtocounter{{table}}{{-1}}\caption[]{{{caption}, continued}}"
    lines = _latex_float(pages[0], rf"\caption{{{caption}}}")
    lines += [line for page in pages[1:] for line in _latex_float(page, continued)]
    return "\n".join(lines) + "\n"


def _pages(table: Table) -> list[Table]:
    """A float cannot run on to the next page, so a long table becomes several."""
    letters = [share * _PAGE - _PADDING for share in _width_shares(table)]
    pages: list[list[Group]] = [[]]
    used = 0
    for group in table.groups:
        for index, row in enumerate(group.rows):
            height = max(ceil(len(cell) / room) for cell, room in zip(row, letters, strict=True))
            if used + height > _LINES_ON_PAGE:
                pages.append([])
                used = 0
            if index == 0 or not pages[-1]:
                pages[-1].append(Group(group.heading, []))
                used += bool(group.heading)
            pages[-1][-1].rows.append(row)
            used += height
    earlier = [replace(table, groups=groups, footnotes=[]) for groups in pages[:-1]]
    return [*earlier, replace(table, groups=pages[-1])]


def _latex_float(table: Table, caption: str) -> list[str]:
    def column(share: float) -> str:
        return rf"p{{\dimexpr{0.995 * share:.3f}\linewidth-2\tabcolsep}}"

    words = table.holds_words
    header = [rf"\textbf{{{escaped(title)}}}" for title in table.columns]
    lines = [
        r"\begin{table*}[tp]",
        caption,
        r"\smallskip\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.15}",
        rf"\begin{{tabular}}{{{''.join(map(column, _width_shares(table)))}}}",
        r"\hline",
        _latex_row(header, words),
        r"\hline",
    ]
    for group in table.groups:
        if group.heading:
            heading = rf"\itshape {escaped(group.heading)}"
            lines.append(rf"\multicolumn{{{len(words)}}}{{{column(1)}}}{{{heading}}} \\")
        lines += [_latex_row(list(map(_latex_cell, row, words)), words) for row in group.rows]
    lines += [r"\hline", r"\end{tabular}"]
    if table.footnotes:
        lines.append(rf"\par\smallskip {escaped(' '.join(table.footnotes))}")
    return [*lines, r"\end{table*}"]


def _latex_row(cells: list[str], words: list[bool]) -> str:
    sides = [r"\raggedright" if left else r"\raggedleft" for left in words]
    aligned = [f"{side} {cell}" for side, cell in zip(sides, cells, strict=True)]
    return " & ".join(aligned) + r" \tabularnewline"


def _latex_cell(cell: str, holds_words: bool) -> str:
    text = escaped(cell)
    if not holds_words:
        # The value may part from its interval more readily than the limits from each other.
        text = text.replace("-", "$-$").replace(" to ", r"~to\nolinebreak[3] ").replace("* ", "*~")
    return rf"\textbf{{{text}}}" if isinstance(cell, Strong) else text


_MATHS = {
    "≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "≈": r"\approx", "±": r"\pm", "×": r"\times",
    "−": "-", "·": r"\cdot", "→": r"\rightarrow", "←": r"\leftarrow", "↑": r"\uparrow",
    "↓": r"\downarrow", "∞": r"\infty", "√": r"\surd", "°": r"^\circ", "′": "'", "∆": r"\Delta",
    "ς": r"\varsigma", "ο": "o",
}  # fmt: skip
_TEXT = {
    **{letter: f"\\{letter}" for letter in "&%$#{}"},
    **{sign: f"${command}$" for sign, command in _MATHS.items()},
    **{sign: f"${sign}$" for sign in "<>|"},
    # Greek capitals that look like Latin ones have no command.
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)),
    "_": r"\_\allowbreak{}", "/": r"/\allowbreak{}", "\\": r"$\backslash$", "~": r"\~{}",
    "^": r"\^{}", "`": r"\`{}", "–": "--{}", "—": "---{}", "‘": "`{}", "’": "'{}", "“": "``{}",
    "”": "''{}", "\u200e": "", "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}",
    "Œ": r"\OE{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}",
    "£": r"\pounds{}", "€": r"\texteuro{}", "®": r"\textregistered{}", "©": r"\copyright{}",
    "§": r"\S{}", "†": r"\dag{}",
}  # fmt: skip
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327"
_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvdc", strict=True))


def escaped(text: str) -> str:
    """As ASCII that prints as the text does, wherever pdflatex has the letters."""
    letters = unicodedata.normalize("NFC", text)
    # Two hyphens, quotes or commas would join into one sign.
    runs = re.split(r"(?<=([-',]))(?=\1)", letters)[::2]
    latex = "{}".join("".join(map(_latex_letter, run)) for run in runs)
    # In a long run of letters, a line may break anywhere. Commands are never so long.
    return re.sub(rf"\w{{{_LONGEST_WORD}}}(?=\w)", r"\g<0>\\allowbreak{}", latex)


def _latex_letter(letter: str) -> str:
    if letter in _TEXT:
        return _TEXT[letter]
    if letter.isascii():
        return letter
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(letter, ""))
    if greek and "Α" <= letter <= "ω":
        name = greek[2].lower().replace("lamda", "lambda")
        return f"$\\{name if greek[1] == 'SMALL' else name.title()}$"
    parts = unicodedata.normalize("NFD", letter)
    base, marks = parts[0], parts[1:]
    if base.isascii() and all(mark in _ACCENTS for mark in marks):
        for mark in marks:
            base = f"\\{_ACCENTS[mark]}{{{base}}}"
        return base
    if (plain := unicodedata.normalize("NFKC", letter)) != letter:
        kind = unicodedata.decomposition(letter).split()[0]
        command = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}.get(kind, "")
        return f"{command}{{{escaped(plain)}}}"
    # XeLaTeX and LuaLaTeX take any letter. pdflatex would stop, so it prints the code point.
    return rf"\ifdefined\Umathchar {letter}\else U+{ord(letter):04X}\allowbreak\fi{{}}"
