version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, revive, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    revive:
      rules:
        - name: exported
        - name: package-comments
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (table|x86|x86_recipes)\.go # avo is meant to be imported so, and to read as assembly
        text: dot imports
formatters:
  enable: [gofmt]
