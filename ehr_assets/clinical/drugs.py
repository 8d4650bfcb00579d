"""A drug's ingredients, as far as its name tells them."""

import re

_FORMS = """
    aerosol cap caplet caps capsule capsules chewable cream delayed disintegrating drops ec elixir er
    extended flush gel im inhalation inhaler inj injectable injection injector intravenous ir iv liquid
    lotion metered nasal neb odt oint ointment ophthalmic oral otic pack patch pen po powder prefilled
    rectal soln solution spray sr sublingual suppository suspension syringe syrup tab tablet tablets tabs
    topical transdermal xl xr
"""
_SALTS = """
    acetate besylate bitartrate bromide calcium chloride citrate dihydrate dihydrochloride dipropionate
    disodium fumarate furoate hbr hcl hyclate hydrobromide hydrochloride magnesium maleate mesylate
    monohydrate oxalate phosphate potassium propionate sodium succinate sulfate sulphate tartrate trihydrate
"""
_CATIONS = "aluminum ammonium barium calcium ferric ferrous magnesium potassium sodium zinc"
FORMS, SALTS, CATIONS = (frozenset(words.split()) for words in (_FORMS, _SALTS, _CATIONS))

ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\*\w+\*|abuse-deterrent|[{}()]")
# As in "24 HR", "NDA020503 200 ACTUAT" or "0.9%".
OPENING_AMOUNTS = re.compile(r"^(?:\s*(?:a?nda\d+|[\d.]+\s*(?:%|(?:hr|ml|mg|actuat|day)\b|\s)))*")
NUMBERED_VITAMIN = re.compile(r"\b(vitamin [a-z])[ -](\d{1,2})\b(?!\s*(?:[.,]|mc?g|un|iu))")
STRENGTH = re.compile(r"(?<![\w-])(?!\d-[a-z])\.?\d.*")
# A slash parts two ingredients, except inside a unit such as MG/ML.
AND = re.compile(r"\s/\s|\s\+\s")


def ingredient_from_name(name: str) -> str | None:
    """'24 HR Metformin hydrochloride 500 MG Oral Tablet' is 'metformin'; a combination is 'a / b'.

    A brand name stays a brand name.
    """
    plain = NUMBERED_VITAMIN.sub(r"\1\2", ASIDE.sub(" ", name.lower()))
    stems = (STRENGTH.sub("", OPENING_AMOUNTS.sub("", part)) for part in AND.split(plain))
    ingredients = {_without_form_or_salt(each) for stem in stems for each in stem.split("/")}
    return " / ".join(sorted(ingredients - {""})) or None


def _without_form_or_salt(stem: str) -> str:
    words: list[str] = []
    for word in re.findall(r"\w[\w'-]*", stem):
        if words and word.split("-")[0] in FORMS:
            break
        words.append(word)
    # In potassium chloride, the salt is the drug.
    while len(words) > 1 and words[-1] in SALTS and words[0] not in CATIONS:
        words.pop()
    return " ".join(words)
