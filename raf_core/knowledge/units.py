"""The names of units and currencies in a locale, from Babel. A unit goes by its CLDR name, a currency by its code."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache

from raf_core.data.locales import conventions
from raf_core.knowledge.folding import fold

TIME_UNITS = ("second", "minute", "hour", "day", "week", "month", "year")
CENT, PENNY = "cent", "penny"

# Where two units share a symbol, the first has it.
_UNITS = {
    "angle": "degree",
    "temperature": "generic celsius fahrenheit kelvin",
    "concentr": "percent",
    "length": "meter kilometer centimeter millimeter mile yard foot inch",
    "mass": "gram kilogram milligram microgram tonne ton pound ounce stone",
    "volume": "liter milliliter centiliter deciliter gallon quart pint cup fluid-ounce tablespoon teaspoon",
    "area": "square-meter square-foot hectare acre",
    "speed": "kilometer-per-hour mile-per-hour meter-per-second knot",
    "digital": "byte kilobyte megabyte gigabyte terabyte",
    "power": "watt kilowatt",
    "energy": "kilowatt-hour kilocalorie calorie",
    "electric": "volt",
    "frequency": "hertz kilohertz megahertz gigahertz",
    "pressure": "bar hectopascal pound-force-per-square-inch",
    "light": "lux lumen",
    "duration": " ".join(TIME_UNITS),
}
_SPOKEN = {
    "degree": "graden graad grader",
    "kilogram": "kilo kilos kgs",
    "pound": "lbs",
    "celsius": "celsius centigrade c degreesc degreescentigrade",
    "fahrenheit": "fahrenheit f degreesf",
    "kelvin": "kelvin",
    "kilometer-per-hour": "kph kmh",
    "percent": "pct",
}
_SLANG = {"buck": "dollar", "bucks": "dollar", "quid": "£", "us$": "usd", "rs": "inr", "rs.": "inr"}
_HUNDREDTHS = "cent cents ct ¢ centime centimes centimo centimos centavo centavos centesimo centesimi rappen paise"
# A name that several currencies share means the locale's own, or else the first of these.
_BEST_KNOWN = ("USD", "EUR", "GBP", "JPY", "INR", "CHF", "CNY")
_WORDS = {"in", "a", "an", "at", "st", "k", "all", "try", "top", "cup", "mad", "pen", "bob", "gel", "sos", "mop", "bam"}


def unit_key(words: str) -> str:
    return "".join(fold(words).split())


@lru_cache(maxsize=16)
def units_of(locale: str) -> dict[str, str]:
    """Units by their names and symbols, in the locale's language and in both spellings of English."""
    from babel.units import format_unit

    names = {name: unit for unit, spoken in _SPOKEN.items() for name in spoken.split()}
    for source in (conventions(locale), conventions("en-US"), conventions("en-GB")):
        for kind, unit in ((kind, unit) for kind, units in _UNITS.items() for unit in units.split()):
            for length in ("long", "short"):
                for count in (1, 2, 5):
                    name = unit_key(
                        format_unit(count, f"{kind}-{unit}", length, locale=source).replace(str(count), "", 1)
                    )
                    names.setdefault(name.rstrip("."), "degree" if unit == "generic" else unit)
    return {name: unit for name, unit in names.items() if name and name not in _WORDS}


@lru_cache(maxsize=16)
def currencies_of(locale: str) -> dict[str, str]:
    """Currency codes by symbol, code and name. Cents are ``CENT`` or ``PENNY``, and pesos of no country "peso"."""
    from babel.core import get_global
    from babel.numbers import get_currency_name, get_territory_currencies

    current = sorted({code for place in get_global("territory_currencies") for code in get_territory_currencies(place)})
    preferred, names = [*filter(None, [own_currency(locale)]), *_BEST_KNOWN], dict[str, str]()
    nouns: defaultdict[str, set[str]] = defaultdict(set)
    for source in (conventions(locale), conventions("en-US")):
        for code in (*preferred, *current):
            full = {fold(get_currency_name(code, count, source)) for count in (1, 2, 5)}
            english = re.split(r"[ -]", fold(get_currency_name(code, 1, "en")))[-1]
            for name in (code, source.currency_symbols.get(code, code), *full):
                names.setdefault(unit_key(name), code)
            for word in (word for name in full for word in re.split(r"[ -]", name) if word[:3] == english[:3]):
                nouns[word].add(code)
    for noun, codes in nouns.items():
        known = [code for code in preferred if code in codes] or ([*codes] if len(codes) == 1 else [noun.rstrip("s")])
        names.setdefault(noun, known[0])
    names |= {slang: names[name] for slang, name in _SLANG.items()}
    names |= dict.fromkeys(_HUNDREDTHS.split(), CENT) | dict.fromkeys(("p", "pence", "penny"), PENNY)
    return {name: code for name, code in names.items() if name not in _WORDS}


@lru_cache(maxsize=16)
def own_currency(locale: str) -> str | None:
    from babel.numbers import get_territory_currencies

    return next(iter(get_territory_currencies(conventions(locale).territory or "ZZ")), None)
