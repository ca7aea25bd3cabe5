"""Spanish words."""

from bmad_plus.language.lists import WordLists

SPANISH = WordLists(
    months="""enero, febrero, marzo, abril, mayo, junio, julio, agosto, septiembre, octubre,
        noviembre, diciembre""",
    status_labels="estado",
    date_labels="fecha",
    field_labels="contexto, justificación, consecuencias, problema",
    statuses={
        "active": "aceptado, aceptada, activo, activa",
        "superseded": "reemplazado, reemplazada, sustituido",
        "deprecated": "obsoleto",
        "rejected": "rechazado",
        "proposed": "propuesto",
    },
    replaces="reemplaza, sustituye",
    one_entry={"lesson": "lección", "pattern": "patrón", "context": "contexto"},
    many_entries={"decision": "decisiones", "lesson": "lecciones", "pattern": "patrones"},
    sections={"next": "próximos pasos"},
)
