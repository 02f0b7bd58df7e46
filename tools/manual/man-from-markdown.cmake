# Writes NAME.5 from the Markdown file PAGE, given also LOWDOWN, SUMMARY and VERSION.
cmake_minimum_required(VERSION 3.22)

# The title gives way to the sections that open a man page, and the other headings move up a level.
file(READ "${PAGE}" text)
string(FIND "${text}" "\n" title_end)
string(SUBSTRING "${text}" ${title_end} -1 text)
string(REGEX REPLACE "\n\n#(#+) " "\n\n\\1 " text "${text}")
# Links to other pages cannot be followed here.
string(REGEX REPLACE "\\[([^]]+)\\]\\([a-z#-]+(\\.md[a-z#-]*)?\\)" "\\1" text "${text}")
file(WRITE ${NAME}.md "# NAME\n\n${NAME} - ${SUMMARY}\n\n# DESCRIPTION\n${text}\n"
                      "# SEE ALSO\n\n**vguard**(1)\n")

string(TOUPPER ${NAME} title)
string(TIMESTAMP date %Y-%m-%d UTC)
execute_process(
  COMMAND "${LOWDOWN}" -s -Tman --out-no-smarty --parse-no-super --parse-no-autolink
          -m title=${title} -m section=5 -m date=THEDATE -m "source=vguard ${VERSION}"
          ${NAME}.md
  OUTPUT_VARIABLE page COMMAND_ERROR_IS_FATAL ANY)
# Not every formatter has a font C, and on a terminal only bold tells code from prose.
string(REGEX REPLACE "\\\\f(C|\\[CR?\\])" "\\\\fB" page "${page}")
# A heading starts a paragraph by itself.
string(REGEX REPLACE "(\n\\.S[HS])[ \n]([^\n]*\n)\\.[LP]P\n" "\\1 \\2" page "${page}")
# A plain - may be set as a hyphen, which breaks an option that is copied from the page.
# Numbers in requests, the date and the line that names the encoding need plain ones.
string(REPLACE "\\-" "-" page "${page}")
string(REPLACE "-" "\\-" page "${page}")
string(REGEX REPLACE "^\\.\\\\\"[^\n]*\n" "" page "${page}")
string(REGEX REPLACE "(\n\\.[a-z]+ )\\\\-" "\\1-" page "${page}")
# A table's narrow cells cannot be justified.
string(REPLACE "T{\n" "T{\n.na\n" page "${page}")
string(REPLACE THEDATE ${date} page "${page}")
file(WRITE ${NAME}.5 "'\\\" t -*- coding: utf-8 -*-\n${page}")
