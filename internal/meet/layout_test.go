package meet

import "unsafe" // only for the place of a field

// Data that is shown inline must end before the count begins. make portable compiles this for 32 bits too.
const _ = unsafe.Offsetof(lending{}.note) - ShownInline
