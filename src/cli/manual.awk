# Makes mxheadless.1 from docs/command.md. It knows the Markdown that the page uses: headings,
# paragraphs, fenced examples, tables, `code` and links. Any POSIX awk will do.

function replace(text, old, new,    at, done) {
    while ((at = index(text, old))) {
        done = done substr(text, 1, at - 1) new
        text = substr(text, at + length(old))
    }
    return done text
}

# Characters that must come out as they are typed.
function literal(text) {
    return replace(replace(replace(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq")
}

# A link keeps its words, and names the page if that is another.
function unlink(text,    link, at, page, done) {
    while (match(text, /\[[^]]+\]\([^)]+\)/)) {
        link = substr(text, RSTART + 1, RLENGTH - 2)
        done = done substr(text, 1, RSTART - 1)
        text = substr(text, RSTART + RLENGTH)
        at = index(link, "](")
        page = substr(link, at + 2)
        sub(/#.*/, "", page)
        done = done substr(link, 1, at - 1) (page == "" ? "" : " (see " page ")")
    }
    return done text
}

function prose(text,    count, parts, i, done) {
    count = split(unlink(text), parts, "`")
    for (i = 1; i <= count; i++)
        done = done (i % 2 ? replace(parts[i], "\\", "\\e") : "\\fB" literal(parts[i]) "\\fP")
    return done
}

function put(line) {
    print (line ~ /^[.']/ ? "\\&" : "") replace(line, "…", "\\&...")
}

function end_paragraph() {
    if (paragraph != "") {
        print ".PP"
        put(prose(paragraph))
    }
    paragraph = ""
}

# The first cell is a tag. Several others each get their heading.
function row(    count, cells, i) {
    count = split(substr($0, 3, length($0) - 4), cells, / \| /)
    if (++rows == 1) {
        for (i = 1; i <= count; i++)
            headings[i] = cells[i]
        return
    }
    if (rows == 2)
        return
    print ".TP"
    put(prose(cells[1]))
    for (i = 2; i <= count; i++) {
        if (i > 2)
            print ".br"
        put((count > 2 ? headings[i] ": " : "") prose(cells[i]))
    }
}

/^```/ {
    end_paragraph()
    is_example = !is_example
    print (is_example ? ".PP\n.RS 4\n.EX" : ".EE\n.RE\n.nh")
    next
}
is_example { put(literal($0)); next }

/^# / {
    print ".TH MXHEADLESS 1 \"\" \"mod_mxheadless " version "\" \"User Commands\"\n.nh\n.ad l"
    print ".SH NAME\nmxheadless \\- set up and watch mod_mxheadless, and manage a MODX site's webhooks"
    print ".SH SYNOPSIS\n.B mxheadless\n.I subcommand\n.RI [ flag ]...\n.SH DESCRIPTION"
    next
}
/^## / { end_paragraph(); print ".SH " toupper(substr($0, 4)); next }
/^\|/ { end_paragraph(); row(); next }
/^$/ { end_paragraph(); rows = 0; next }
{ paragraph = paragraph (paragraph == "" ? "" : " ") $0 }

END {
    end_paragraph()
    print ".SH SEE ALSO\n.BR apache2 (8),\n.BR php (1),\n.BR systemd\\-escape (1)"
}
