"""What the names of layers, blocks and materials mean, in the languages that drawings come in."""

import re
import unicodedata

# The first match wins. A word matches from its start; one that ends in \b must match whole.
_ROLES = {
    "note": r"anno|anntext|text|txt|note|dim|cota|cote|bema|label|iden|tag|title|grid|axis|axes|achse|ejes?\b|"
    r"legend|symb|defpoints|viewport|border|north|leader|cartouche",
    "other": r"stem|footer|footing|found|fndn|fundament|demo|roof|dach|toit|ceil|clng|beam|header|"
    r"overhead|ovhd|above|elev|section|elec|light|lite|plumb|sanit|hvac|duct|pipe|stair|strs|"
    r"trepp|escal|flooring|tiles?\b|paving|slab|site|tree|plant|land|projection|fixt|rail|hral",
    "door": r"door|dr\b|tu(e)?r(e|en)?\b|puerta|port[aei]s?\b|deur|drzwi|dver|dorr|двер|\w*[门門扉]|문",
    "glass": r"window|win\b|wind\b|wdw|glaz|glas|curtain|curt\b|cwmg|crystal|cristal|fenster|fenetre|"
    r"ventana|finestr|janela|vidri|vitr|verre|vetr|okn[ao]|raam|окн|\w*[窗窓]|창",
    "opening": r"opening|opng|offnung|ouverture|abertura|apertur|hueco|vanos?\b|carpinteri|menuiserie|"
    r"infissi",
    "column": r"col(s|umn\w*|onn\w*|una\w*)?\b|pill?ar|pilastr|poteau|stutze|saule|kolom|колонн|柱|기둥",
    "wall": r"\w*walls?\b|wall|partition|prht|\w*wand(e|en)?\b|mauer|mur(s|o|os|i|en)?\b|muur|pared|"
    r"paret[ei]|tabiq|cloison|tramezz|alvenaria|scian|sten[ay]|vagg|duvar|стен|перегород|"
    r"\w*[墙牆壁벽]",
    "rack": r"rack|shelv|shelf|regal|estanter|pallet",
    "furniture": r"furn|mobel|mobili|mobiliar|mueble|meubl|arred|desk|table|case\b|casework|cabinet|мебел|家具",
    "room": r"room|space|area|zone|raum|raume|local|piece",
}
_MATERIALS = {
    "plasterboard": r"plaster|gypsum|gyp\b|gwb|gips|dry ?wall|stud|pladur|placo|cartongesso|trockenbau|sheetrock",
    "concrete": r"concret|conc\b|\w*beton|hormigon|calcestruzzo|cmu|cinder|stone|marble|granite|travertin|"
    r"бетон",
    "brick": r"brick|masonry|ziegel|mauerwerk|kalksand|brique|ladrillo|matton|tijolo|baksteen|кирпич",
    "glass": r"glas|glaz|window|crystal|cristal|vidri|verre|vetro|стекл",
    "metal": r"metal|steel|stahl|alumin|acier|acero|iron|elevator|rack",
    "wood": r"wood|timber|lumber|plywood|chipboard|holz|bois|madera|legno|door|bookshelf",
    "fabric": r"fabric|cubicle|textile",
    "ceiling_board": r"ceiling ?board",
}
ROLES = ("wall", "glass", "door", "opening", "column", "rack", "furniture", "room", "skip")


def own_name(name: str) -> str:
    """Without the prefix of the external file that it came from."""
    return re.split(r"\$\d+\$|\|", name)[-1]


def words(name: str) -> str:
    """Lower case with no accents, split at punctuation, digits and capitals, less any external file's prefix."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", own_name(name))
    plain = "".join(c for c in unicodedata.normalize("NFKD", name.lower()) if not unicodedata.combining(c))
    return re.sub(r"[\W\d_]+", " ", unicodedata.normalize("NFC", plain)).strip()


def _first_match(table: dict[str, str], name: str) -> str | None:
    text = words(name)
    return next((meaning for meaning, pattern in table.items() if re.search(rf"\b({pattern})", text)), None)


def role_of(name: str) -> str | None:
    return _first_match(_ROLES, name)


def material_of(name: str) -> str | None:
    return _first_match(_MATERIALS, name)
