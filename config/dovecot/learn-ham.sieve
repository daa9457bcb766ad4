require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables", "regex"];

# Deleting spam does not make it ham. Add your users' names for Trash if they are missing.
# A name must match a whole level of the folder's path, so "Not Spam" is a folder where mail is kept.
if environment :regex "imap.mailbox" [
    "(^|[./])(Trash( Can)?|(Recycle )?Bin|Wastebasket|Rubbish|Expunged|Deleted([ _](Items|Messages|Mail))?)([./]|$)",
    "(^|[./])(Papierkorb|Gelöscht|Gelöschte (Elemente|Objekte|Nachrichten)|Corbeille)([./]|$)",
    "(^|[./])((Éléments|éléments|Messages) supprimés|Papelera|Elementos eliminados|Cestino|Posta eliminata)([./]|$)",
    "(^|[./])(Lixeira|Lixo|Itens (excluídos|eliminados)|Prullenbak|Prullenmand|Verwijderde items)([./]|$)",
    "(^|[./])(Papperskorg(en)?|Borttaget|Papirkurv|Slettet post|Slettede elementer|Roskakori|Poistetut)([./]|$)",
    "(^|[./])(Kosz|Elementy usunięte|Koš|Kuka|Çöp( Kutusu)?|Silinmiş Öğeler|Корзина|Удаленные|Удалённые)([./]|$)",
    "(^|[./])(Кошик|Κάδος|ゴミ箱|ごみ箱|削除済みアイテム|已删除|已删除邮件|废纸篓|垃圾桶|휴지통)([./]|$)",
    "(^|[./])(Spam|Junk([ _-]?(E-?)?mail)?|Bulk( Mail)?|Spamverdacht|(Courrier )?indésirables?|Pourriel)([./]|$)",
    "(^|[./])(Correo no deseado|Posta indesiderata|Lixo eletrônico|Ongewenste e-mail|Skräppost)([./]|$)",
    "(^|[./])(Спам|迷惑メール|垃圾邮件)([./]|$)"
] {
    stop;
}
if environment :matches "imap.user" "*" {
    pipe :copy "mailfilter-learn" ["ham", "${1}"];
}
