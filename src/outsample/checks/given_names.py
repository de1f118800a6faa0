"""Common given names of many languages. A column of people's names holds a good share of them."""

import unicodedata

_NAMES = """
aaron abdul abigail adam adrian agnieszka ahmad ahmed aisha alan albert alberto alejandro alessandro alex alexander
alexandra alexei ali alice alicia amanda amelia amina amir amit amy ana anders andre andrea andreas andrew andrzej
angela anil anita anja ann anna anne anthony antonio arjun arthur ashley ayse barbara beatriz ben benjamin bernard beth
betty bill birgit bob brandon brenda brian bruce bruno camille carl carla carlos carmen carol caroline catherine
charles chen chiara chloe chris christian christina christine christopher claire clara claudia craig cristina cynthia
dan daniel daniela dave david deborah deepak dennis diana diane diego dieter dmitri donald donna doris dorothy douglas
eduardo edward elena eli elisabeth elizabeth ella ellen emily emma emre eric erik ethan eva eve fatima fatma felix
fernando fiona francesca francesco francisco francois frank fred gabriel gary george gerald giovanni giulia giuseppe
grace greg gregory hannah hans harold harry hassan heather heinz helen helga henry hiroshi hugo hussein ian ibrahim igor
ines ingrid irene irina isabel isabella isabelle ivan jack jacob jacques james jan jane janet jason javier jean jeff
jeffrey jennifer jeremy jerry jessica jim jing joan joao joe johan johanna johannes john jonas jonathan jorge jose josef
joseph josh joshua joyce juan judith julia julie jun jurgen justin karen karin karl katarzyna kate katherine kathleen
katie keith kelly ken kenji kenneth kevin kim kimberly klaus krzysztof kwame kyle larry lars laura lauren lea lei lena
leo leon li liam lily linda lisa louis louise luca lucas lucia lucy luis lukas luke manuel marc marco margaret maria
marie mario mark marta martha martin mary matt matteo matthew matthias max maya megan mehmet mei melissa mia michael
michel michelle miguel mike ming mohamed mohammad mohammed monica monika muhammad mustafa nadia nancy natalia natalie
nathalie nathan nicholas nick nicolas nicole nina noah nora oliver olga olivia omar oscar pablo pamela paolo patricia
patrick paul paula pedro peter petra philip philippe pierre piotr priya rachel rafael rahul raj rajesh ralph ravi
raymond rebecca ricardo richard robert roberto roger ronald rosa ruth ryan sabine sam samantha samuel sandra sanjay sara
sarah scott sean sebastian sergei sergio sharon shirley silvia simon sofia sophia sophie stefan stephanie stephen steve
steven sunil susan susanne svetlana sven takashi tatiana teresa thomas tim timothy tina tom tomasz tony tyler ursula uwe
victor vincent vladimir walter wei werner william wolfgang yan ying yuki yusuf zeynep zoe
александр алексей анна андрей владимир дмитрий екатерина елена иван ирина мария михаил наталья ольга сергей татьяна
"""


def _plain(word: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFD", word.lower()) if letter.isalpha())


_GIVEN = frozenset(map(_plain, _NAMES.split()))


def is_given_name(word: str) -> bool:
    return (word.lower() if word.isascii() else _plain(word)) in _GIVEN
