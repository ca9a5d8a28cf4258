// Calls Go's functions for ../libraries.py. Go cannot find one by its name, so each is listed here.
package main

import (
	"bufio"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"html/template"
	"net/url"
	"os"
	"runtime"
	"strings"

	"github.com/go-ldap/ldap/v3"
)

func encoder(encoding *base64.Encoding) func(string) string {
	return func(text string) string { return encoding.EncodeToString([]byte(text)) }
}

var functions = map[string]func(string) string{
	"base64.RawURLEncoding.EncodeToString": encoder(base64.RawURLEncoding),
	"base64.StdEncoding.EncodeToString":    encoder(base64.StdEncoding),
	"base64.URLEncoding.EncodeToString":    encoder(base64.URLEncoding),
	"html.EscapeString":                    html.EscapeString,
	"ldap.EscapeFilter":                    ldap.EscapeFilter,
	"template.HTMLEscapeString":            template.HTMLEscapeString,
	"template.JSEscapeString":              template.JSEscapeString,
	"url.PathEscape":                       url.PathEscape,
	"url.QueryEscape":                      url.QueryEscape,
}

func main() {
	var texts []string
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		text, err := hex.DecodeString(lines.Text())
		if err != nil {
			panic(err)
		}
		texts = append(texts, string(text))
	}
	for _, name := range os.Args[1:] {
		if function, found := functions[name]; found {
			cells := []string{name, runtime.Version()}
			for _, text := range texts {
				cells = append(cells, hex.EncodeToString([]byte(function(text))))
			}
			fmt.Println(strings.Join(cells, "\t"))
		}
	}
}
