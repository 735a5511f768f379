"""How signs, units and letters are said in languages other than English.

A bar parts the ways to say one, the commonest first.
"""

from typing import NamedTuple


class Signs(NamedTuple):
    symbols: dict[str, str] = {}  # noqa: RUF012
    units: dict[str, str] = {}  # noqa: RUF012  They follow a number.
    letters: str = ""  # Their names, from a to z.
    to: str = ""  # In a range.
    hours: str = ""  # Between those and the minutes.
    point: str = ""  # Besides CLDR's word for the decimal sign.
    cents: str = ""  # Between a currency and its small change.
    ordinal: str = "(?!)"  # What follows the digits of one.


def _table(text: str) -> dict[str, str]:
    return dict(entry.strip().split(" ", 1) for entry in text.split(","))


_GERMAN = Signs(
    _table(
        """% prozent, ‰ promille, & und, + plus, = gleich, @ at, # nummer|raute, * stern|,
        § paragraf, / |schrägstrich, € euro, $ dollar, £ pfund, ¢ cent, ° grad,
        °c grad|grad celsius, °f grad fahrenheit|grad, ± plus minus, \u00d7 mal,
        ½ ein halb|einhalb|halb|ein halbes|eine halbe|ein halber|einen halben,
        ¼ ein viertel|viertel, ¾ drei viertel|dreiviertel, ⅓ ein drittel, ⅔ zwei drittel"""
    ),
    _table(
        """km kilometer, m meter, cm zentimeter, mm millimeter, kg kilo|kilogramm, g gramm,
        mg milligramm, l liter, ml milliliter, h stunden|stunde|uhr, min minuten|minute,
        s sekunden|sekunde, w watt, kw kilowatt, kwh kilowattstunden|kilowattstunde, v volt,
        km/h kilometer pro stunde|stundenkilometer, m² quadratmeter, x mal"""
    ),
    "ah be ze de eh eff ge ha ih jot ka ell emm enn oh pe ku err ess te uh vau weh ix ypsilon zett",
    "bis",
    "uhr|",
    "punkt",
    "|und",
    r"\.(?![0-9])|-?te[mnrs]?",
)
_FRENCH = Signs(
    _table(
        """% pour cent, ‰ pour mille, & et, + plus, = égale, @ arobase, # numéro|dièse, * étoile|,
        § paragraphe, / |sur|slash, € euros|euro, $ dollars|dollar, £ livres|livre,
        ¢ centimes|centime, ° degrés|degré, °c degrés|degré|degrés celsius|degré celsius,
        °f degrés fahrenheit|degrés, ± plus ou moins, \u00d7 fois|par,
        ½ un demi|une demie|demi|et demi|et demie, ¼ un quart|et quart, ¾ trois quarts,
        ⅓ un tiers, ⅔ deux tiers"""
    ),
    _table(
        """km kilomètres|kilomètre, m mètres|mètre, cm centimètres|centimètre,
        mm millimètres|millimètre, kg kilos|kilo|kilogrammes|kilogramme, g grammes|gramme,
        mg milligrammes|milligramme, l litres|litre, ml millilitres|millilitre, h heures|heure,
        min minutes|minute, s secondes|seconde, w watts|watt, kw kilowatts|kilowatt, v volts|volt,
        kwh kilowattheures, km/h kilomètres heure|kilomètres par heure, m² mètres carrés, x fois"""
    ),
    "a bé cé dé euh effe gé hache i ji ka elle emme enne o pé cu erre esse té u vé double_vé ixe "
    "i_grec zède",
    "à",
    "heures|heure",
    "point",
    "|et",
    "ère|ème|eme|er|re|nde|nd|e",
)
_SPANISH = Signs(
    _table(
        """% por ciento, ‰ por mil, & y, + más, = igual, @ arroba, # número|almohadilla,
        * asterisco|, § sección, / |barra, € euros|euro, $ dólares|dólar|pesos|peso,
        £ libras|libra, ¢ centavos|centavo, ° grados|grado,
        °c grados|grado|grados centígrados|grados celsius, °f grados fahrenheit|grados,
        ± más menos, \u00d7 por, ½ medio|media|un medio|y medio|y media, ¼ un cuarto|y cuarto,
        ¾ tres cuartos, ⅓ un tercio, ⅔ dos tercios"""
    ),
    _table(
        """km kilómetros|kilómetro, m metros|metro, cm centímetros|centímetro,
        mm milímetros|milímetro, kg kilos|kilo|kilogramos|kilogramo, g gramos|gramo,
        mg miligramos|miligramo, l litros|litro, ml mililitros|mililitro, h horas|hora,
        min minutos|minuto, s segundos|segundo, w vatios|vatio, kw kilovatios|kilovatio,
        v voltios|voltio, kwh kilovatios hora, km/h kilómetros por hora, m² metros cuadrados,
        x por"""
    ),
    "a be ce de e efe ge hache i jota ka ele eme ene o pe cu erre ese te u uve|ve "
    "uve_doble|doble_u equis i_griega|ye zeta",
    "a",
    "y||horas",
    "punto|con",
    "con||y",
    r"\.?(?:[ºª]|er|[rdtv][oa])",
)

SIGNS = {"de": _GERMAN, "es": _SPANISH, "fr": _FRENCH}
