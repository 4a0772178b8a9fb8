# shellcheck shell=bash
# Prints the Nth example of a page that is marked `sh`, counting from 1: PAGE N
example_in() {
  awk -v wanted="$2" '/^```/ { is_inside = $0 == "```sh" && ++count == wanted; next } is_inside' "$1" | grep .
}
