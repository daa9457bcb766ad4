"""Reading a message as its reader sees it: MIME, HTML, addresses, header fields and near-copies."""
