"""Reads uploads, directories, git revisions and Markdown pages into a `Bundle` of files. Resolves nothing."""
