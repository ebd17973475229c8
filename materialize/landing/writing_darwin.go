package landing

// isOpenForWriting cannot tell here.
func isOpenForWriting(string) bool { return false }
