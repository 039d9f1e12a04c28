package npy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file reads a header's text. It takes only the few Python literals that NumPy writes there:
//
//	header = "{" "'descr':" type "," "'fortran_order':" ("True" | "False") "," "'shape':" shape "}"
//	type   = string | "[" field "," … "]" | "(" type "," shape ")"
//	field  = "(" name "," type ["," shape] ")"
//	name   = string | "(" title "," string ")"
//	shape  = "(" number "," … ")"
//
// The keys may be in any order, and a comma may end any list.

// deepest bounds the nesting of types, and so the parser's stack.
const deepest = 100

// A parser keeps its first error. After that nothing is left to read, so every loop ends.
type parser struct {
	rest  string
	depth int
	err   error
}

// parse returns all of a header but its Start.
func parse(text string) (h Header, err error) {
	p := parser{rest: text}
	var keys []string
	p.list("{", "}", func() {
		key := p.text()
		p.need(":")
		switch keys = append(keys, key); key {
		case "descr":
			h.Type = p.dtype()
		case "fortran_order":
			if h.Fortran = p.skip("True"); !h.Fortran {
				p.need("False")
			}
		case "shape":
			h.Shape = p.shape()
		default:
			p.fail("its header has the unknown key %.40q", key)
		}
	})
	if slices.Sort(keys); !slices.Equal(keys, []string{"descr", "fortran_order", "shape"}) {
		p.fail("its header must give each of descr, fortran_order and shape once")
	}
	if p.skipSpace(); p.rest != "" {
		p.failToFind("its end")
	}
	return h, p.err
}

func (p *parser) dtype() (t Type) {
	if p.depth++; p.depth > deepest {
		p.fail("its type is nested more than %d deep", deepest)
	}
	switch {
	case p.sees("["):
		p.list("[", "]", func() { p.addField(&t) })
	case p.skip("("):
		t = p.subarray()
	default:
		t = p.scalar()
	}
	p.depth--
	return t
}

// addField adds one field to a structured type. Bytes with no name are padding.
func (p *parser) addField(record *Type) {
	p.need("(")
	var name string
	if p.sees("(") {
		p.list("(", ")", func() { name = p.text() }) // a title comes first
	} else {
		name = p.text()
	}
	p.need(",")
	t := p.subarray()
	if name != "" || !strings.HasPrefix(t.Code, "V") {
		record.Fields = append(record.Fields, Field{name, record.Size, t})
	}
	bytes, ok := product(t.Size, t.Dims)
	if record.Size += bytes; !ok || record.Size < 0 {
		p.fail("the size of its field %.40q overflows an int", name)
	}
}

// subarray reads the end of a tuple: a type, and perhaps the shape of an array of it.
func (p *parser) subarray() Type {
	t := p.dtype()
	if p.skip(",") && p.sees("(") {
		t.Dims = append(p.shape(), t.Dims...)
		p.skip(",")
	}
	p.need(")")
	return t
}

// scalar reads a type such as '<f8': a byte order, a letter, a size, and for a time its unit.
func (p *parser) scalar() Type {
	text := p.text()
	t := Type{Code: strings.TrimLeft(text, "<>|="), Swapped: strings.HasPrefix(text, foreignOrder)}
	if strings.HasPrefix(t.Code, "O") {
		p.fail("it holds Python objects")
	}
	sized, _, _ := strings.Cut(t.Code, "[")
	size, err := strconv.ParseUint(sized[min(1, len(sized)):], 10, strconv.IntSize-3)
	if err != nil || !strings.Contains("biufcmMSUV", sized[:1]) {
		p.fail("it has the unknown type %.40q", text)
	}
	if t.Size = int(size); strings.HasPrefix(t.Code, "U") {
		t.Size *= 4 // it counts UTF-32's characters
	}
	return t
}

func (p *parser) shape() []int {
	shape := []int{}
	p.list("(", ")", func() {
		p.skipSpace()
		after := strings.TrimLeft(p.rest, "0123456789")
		digits := p.rest[:len(p.rest)-len(after)]
		n, err := strconv.Atoi(digits)
		switch {
		case digits == "":
			p.failToFind("a size")
		case err != nil:
			p.fail("its header has the size %.40s, which overflows an int", digits)
		case len(shape) == mostDims:
			p.fail("its header has a shape of more than %d dimensions", mostDims)
		default:
			shape, p.rest = append(shape, n), strings.TrimPrefix(after, "L") // Python 2 wrote 3L
		}
	})
	return shape
}

// text reads a string. Python's repr writes no escape that Go lacks.
func (p *parser) text() string {
	p.skip("u") // Python 2 wrote u'x'
	quote := "'"
	if p.sees(`"`) {
		quote = `"`
	}
	p.need(quote)
	var text []rune
	for p.err == nil && !strings.HasPrefix(p.rest, quote) {
		if char, _, rest, err := strconv.UnquoteChar(p.rest, quote[0]); err == nil {
			text, p.rest = append(text, char), rest
		} else {
			p.failToFind("the rest of a string")
		}
	}
	p.need(quote)
	return string(text)
}

// list calls item for each of the items between two brackets.
func (p *parser) list(opening, closing string, item func()) {
	p.need(opening)
	for p.err == nil && !p.sees(closing) {
		item()
		if !p.skip(",") {
			break
		}
	}
	p.need(closing)
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

// sees reports whether a token is next.
func (p *parser) sees(token string) bool {
	p.skipSpace()
	return strings.HasPrefix(p.rest, token)
}

// skip passes a token if it is next, and reports whether it was.
func (p *parser) skip(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) need(token string) {
	if !p.skip(token) {
		p.failToFind(strconv.Quote(token))
	}
}

func (p *parser) failToFind(what string) {
	p.fail("its header has %.20q in the place of %s", p.rest, what)
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err, p.rest = fmt.Errorf(format, args...), ""
	}
}
