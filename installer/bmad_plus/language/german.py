"""German words."""

from bmad_plus.language.lists import WordLists

GERMAN = WordLists(
    months="""januar, februar, märz, april, mai, juni, juli, august, september, oktober okt,
        november, dezember dez""",
    date_labels="datum",
    field_labels="kontext, entscheidung, begründung, konsequenzen, folge, folgen",
    statuses={
        "active": "beschlossen, akzeptiert, aktiv",
        "superseded": "ersetzt, abgelöst",
        "deprecated": "veraltet",
        "rejected": "abgelehnt",
        "proposed": "vorgeschlagen",
    },
    replaces="ersetzt",
    not_a_claim="durch",
    one_entry={"decision": "entscheidung", "context": "kontext"},
    many_entries={"decision": "entscheidungen", "pattern": "muster"},
    sections={"next": "nächste schritte"},
    negations="nicht, kein, nie",
)
