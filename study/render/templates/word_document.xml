<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
{% macro run(text, size, style="") -%}
<w:r><w:rPr><w:rFonts w:ascii="Times New Roman" w:hAnsi="Times New Roman"/>{% if style %}<w:{{ style }}/>{% endif %}<w:sz w:val="{{ 2 * size }}"/></w:rPr><w:t xml:space="preserve">{{ text }}</w:t></w:r>
{%- endmacro %}
{% macro box(text, side, span=1, ruled=false, style="") -%}
<w:tc><w:tcPr>{% if span > 1 %}<w:gridSpan w:val="{{ span }}"/>{% endif %}{% if ruled %}<w:tcBorders><w:bottom w:val="single" w:sz="4"/></w:tcBorders><w:vAlign w:val="bottom"/>{% endif %}</w:tcPr><w:p><w:pPr><w:spacing w:before="20" w:after="20"/><w:jc w:val="{{ side }}"/><w:rPr><w:sz w:val="{{ 2 * points }}"/></w:rPr></w:pPr>{{ run(text, points, style) }}</w:p></w:tc>
{%- endmacro %}
<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>
<w:p><w:pPr><w:keepNext/><w:spacing w:after="120"/></w:pPr>{{ run(table.caption|one_line, 11, "i") }}</w:p>
{% for panel in layout.panels %}
{% set strips = panel|map(attribute="strip")|list %}
{# A macro call for every cell would be most of the cost of a long table. #}
{% set left, right = box("|", "left").split("|"), box("|", "right").split("|") %}
{% if not loop.first %}<w:p/>{% endif %}
<w:tbl>
<w:tblPr><w:tblW w:w="0" w:type="auto"/><w:tblBorders><w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/></w:tblBorders><w:tblCellMar><w:left w:w="70" w:type="dxa"/><w:right w:w="30" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblGrid>{% for column in panel %}<w:gridCol w:w="{{ twips(column) }}"/>{% endfor %}</w:tblGrid>
{% if spans_of(strips) %}
<w:tr><w:trPr><w:tblHeader/></w:trPr>{% for spanner, span in spans_of(strips) %}{{ box(spanner, "center", span|length, spanner) }}{% endfor %}</w:tr>
{% endif %}
<w:tr><w:trPr><w:tblHeader/></w:trPr>{% for strip in strips %}{{ box(strip.header, "right" if strip.numeric else "left", 1, true) }}{% endfor %}</w:tr>
{% for row in rows_of(strips) %}
{% if loop.index0 in layout.headings %}
<w:tr>{{ box(layout.headings[loop.index0], "left", panel|length, style="i") }}</w:tr>
{% endif %}
<w:tr><w:trPr><w:cantSplit/></w:trPr>{% for strip, cell in row %}{% set around = right if strip.numeric else left %}{{ around[0] }}{{ cell.text }}{{ blank(cell.padding) if cell.padding else "" }}{{ around[1] }}{% endfor %}</w:tr>
{% endfor %}
</w:tbl>
{% endfor %}
<w:p><w:pPr><w:spacing w:before="120"/></w:pPr>{% if table.notes %}{{ run("Note. ", 9, "i") }}{{ run(note_of(table), 9) }}{% endif %}</w:p>
<w:sectPr><w:pgSz w:w="12240" w:h="15840"/><w:pgMar w:top="1440" w:right="1440" w:bottom="1440" w:left="1440" w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>
</w:body></w:document>
