"""The languages in which notes are read. To add one, write its file and name it here."""

from bmad_plus.language.chinese import CHINESE
from bmad_plus.language.english import ENGLISH
from bmad_plus.language.french import FRENCH
from bmad_plus.language.german import GERMAN
from bmad_plus.language.italian import ITALIAN
from bmad_plus.language.japanese import JAPANESE
from bmad_plus.language.korean import KOREAN
from bmad_plus.language.portuguese import PORTUGUESE
from bmad_plus.language.russian import RUSSIAN
from bmad_plus.language.spanish import SPANISH

READ = (ENGLISH, FRENCH, GERMAN, SPANISH, PORTUGUESE, ITALIAN, RUSSIAN, CHINESE, JAPANESE, KOREAN)
