"""What a mail folder is for, going by the names that mail programs give it in many languages."""

import re
from enum import Enum, auto


class Role(Enum):
    TRASH = auto()
    JUNK = auto()
    SENT = auto()
    DRAFTS = auto()
    KEPT = auto()


_NAMES = {
    Role.TRASH: """trash|trash can|bin|wastebasket|recycle bin|rubbish|expunged
        |deleted(?: items| messages| mail)?|papierkorb|gelöscht
        |gelöschte (?:elemente|objekte|nachrichten)|corbeille|(?:éléments|messages) supprimés|papelera
        |elementos eliminados|cestino|posta eliminata|lixeira|lixo|itens (?:excluídos|eliminados)
        |prullenbak|prullenmand|verwijderde items|papperskorg(?:en)?|borttaget|papirkurv|slettet post
        |slettede elementer|roskakori|poistetut|kosz|elementy usunięte|koš|kuka|çöp(?: kutusu)?
        |silinmiş öğeler|корзина|удал[её]нные|кошик|κάδος|ゴミ箱|ごみ箱|削除済みアイテム
        |已删除(?:邮件)?|废纸篓|垃圾桶|휴지통""",
    Role.JUNK: """spam|junk(?: ?(?:e-?)?mail)?|bulk(?: mail)?|junk-e-mail|spamverdacht
        |(?:courrier )?indésirables?|pourriel|correo no deseado|posta indesiderata|lixo eletrônico
        |ongewenste e-mail|skräppost|спам|迷惑メール|垃圾邮件""",
    Role.SENT: """sent(?: items| messages| mail)?|sent-mail|gesendet|gesendete (?:elemente|objekte)
        |(?:éléments )?envoyés|(?:elementos |itens )?enviados|posta inviata|verzonden(?: items)?
        |skickat|wysłane|отправленные|已发送|送信済み""",
    Role.DRAFTS: """drafts?|entwürfe|brouillons|borradores|bozze|rascunhos|concepten|черновики|草稿箱?
        |下書き""",
}
_SHIFTED = re.compile(r"&([A-Za-z0-9+,]+)-")


def role_of(name: str) -> Role:
    """`name` is a directory's: `Trash`, or in Maildir++ `.INBOX.Trash.2026`, where any level counts."""
    text = _SHIFTED.sub(_unshift, name).lower().replace("_", " ")
    levels = [level.strip() for level in text.split(".")]
    for role, names in _NAMES.items():
        if any(re.fullmatch(re.sub(r"\n *", "", names), level) for level in levels):
            return role
    return Role.KEPT


def _unshift(run: re.Match[str]) -> str:
    """IMAP's variant of UTF-7: RFC 3501, section 5.1.3."""
    return f"+{run[1].replace(',', '/')}-".encode().decode("utf-7", "replace")
