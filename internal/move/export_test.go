package move

var WholeLines = wholeLines
