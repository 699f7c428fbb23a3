"""Spanish inflection, in both directions and with no help from a lemma."""

import pytest

from mutatis.counterfactual.languages import load_language

SPANISH = load_language("es")


def rows(text):
    return [row.split() for row in text.split(",")]


def usual_forms(paradigm):
    return [cell[0] for cell in paradigm.cells]


@pytest.mark.parametrize(
    ("singular", "plural"),
    rows(
        "casa casas, examen exámenes, joven jóvenes, canción canciones, interés intereses,"
        "país países, raíz raíces, lápiz lápices, luz luces, mes meses, clase clases, ley leyes,"
        "árbol árboles, baúl baúles, reloj relojes, viaje viajes, café cafés, rubí rubíes,"
        "carácter caracteres, régimen regímenes, autobús autobuses, crisis crisis, lunes lunes,"
        "virus virus, índice índices, pared paredes, sede sedes, tren trenes, club clubes,"
        "líder líderes, calle calles, padre padres, pie pies, serie series, tórax tórax,"
        "rompecabezas rompecabezas, volumen volúmenes, imán imanes, ataúd ataúdes, taxi taxis"
    ),
)
def test_noun(singular, plural):
    for form in (singular, plural):
        assert usual_forms(SPANISH.noun_paradigm(form, "_"))[1:3] == [singular, plural]


@pytest.mark.parametrize(
    "forms",
    rows(
        "alto alta altos altas, francés francesa franceses francesas, feliz feliz felices felices,"
        "catalán catalana catalanes catalanas, cubano cubana cubanos cubanas,"
        "hablador habladora habladores habladoras, sonoro sonora sonoros sonoras,"
        "llorón llorona llorones lloronas, monótono monótona monótonos monótonas,"
        "andaluz andaluza andaluces andaluzas, mejor mejor mejores mejores,"
        "cortés cortés corteses corteses, espeso espesa espesos espesas,"
        "común común comunes comunes,"
        "realista realista realistas realistas, previsto prevista previstos previstas,"
        "belga belga belgas belgas, agrícola agrícola agrícolas agrícolas, gris gris grises grises,"
        "nacido nacida nacidos nacidas, iraní iraní iraníes iraníes, útil útil útiles útiles,"
        "ruso-chino ruso-china ruso-chinos ruso-chinas, carnívoro carnívora carnívoros carnívoras"
    ),
)
def test_adjective(forms):
    for form in forms:
        assert usual_forms(SPANISH.adjective_paradigm(form, "_")) == forms


@pytest.mark.parametrize(
    ("singular", "plural"),
    rows(
        "canta cantan, puede pueden, pide piden, es son, está están, ha han, va van, dé den,"
        "prevé prevén, era eran, tenía tenían, tendrá tendrán, haría harían, sepa sepan,"
        "fuera fueran, hubiese hubiesen, cantó cantaron, comió comieron, cambió cambiaron,"
        "durmió durmieron, pidió pidieron, leyó leyeron, apoyó apoyaron, gruñó gruñeron,"
        "soñó soñaron, fue fueron, dio dieron, vio vieron, tuvo tuvieron, estuvo estuvieron,"
        "hizo hicieron, satisfizo satisficieron, dijo dijeron, produjo produjeron, puso pusieron,"
        "trajo trajeron, quiso quisieron, intervino intervinieron, supo supieron, tejió tejieron,"
        "escupió escupieron, ocupó ocuparon, rio rieron, sonrió sonrieron, envió enviaron"
    ),
)
def test_verb(singular, plural):
    for form in (singular, plural):
        assert usual_forms(SPANISH.verb_paradigm(form, "_"))[1:3] == [singular, plural]


@pytest.mark.parametrize("form", ["somos", "tengo", "canté", "comí", "hablas", "adivino"])
def test_other_persons_have_no_third_person_forms(form):
    assert SPANISH.verb_paradigm(form, "_") is None


def test_the_lexicon_is_broad_and_its_plurals_are_reversible():
    paradigms = list(SPANISH.persons)
    assert len(paradigms) > 2000
    irreversible = []
    for paradigm in paradigms:
        forms = usual_forms(paradigm)
        for singular, plural in (forms[::2], forms[1::2]):
            found = SPANISH.noun_paradigm(plural, singular)
            if found and found.lemma != singular:
                irreversible.append(plural)
    assert irreversible == []
