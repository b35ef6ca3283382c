// Several of aiter's sources include rocPRIM and use nothing of it. One that does use it is unsupported.
