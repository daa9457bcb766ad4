require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables"];

# Deleting spam does not make it ham. Add your users' names for Trash if they are missing.
if environment :contains "imap.mailbox" [
    "Junk", "Spam", "Trash", "Deleted", "Papierkorb", "Gelöscht", "Corbeille", "supprimés", "Papelera",
    "eliminados", "Cestino", "eliminata", "Lixeira", "excluídos", "Prullenbak", "Verwijderde", "Papperskorg",
    "Papirkurv", "Slettet", "Roskakori", "Kosz", "Koš", "Корзина", "Удаленные", "Удалённые", "ゴミ箱", "已删除"
] {
    stop;
}
if environment :matches "imap.mailbox" ["Bin", "*/Bin", "*.Bin", "* Bin"] {
    stop;
}
if environment :matches "imap.user" "*" {
    pipe :copy "mailfilter-learn" ["ham", "${1}"];
}
