require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables"];

# A migration or a fetching program uploads into Junk what a filter had marked. That is no person's label.
if allof (
    environment :is "imap.cause" "APPEND",
    header :matches ["X-Spam-Flag", "X-Spam-Status", "X-Spam"] "yes*"
) {
    stop;
}
if environment :matches "imap.user" "*" {
    pipe :copy "mailfilter-learn" ["spam", "${1}"];
}
