"""What a model says around an answer, in several languages."""

from typing import NamedTuple

import regex


class Phrases(NamedTuple):
    marks: str  # a pattern that is common in this language and rare in the others
    decline: str
    openers: tuple[str, ...]
    closer: str
    greeting: str
    disclaimer: str
    guess: str
    cannot_help: str


PHRASES = {
    "en": Phrases(
        r"\b(?:the|and|of|is)\b",
        "I could not find the answer in the documentation.",
        ("Based on the information provided, ", "From what I can see, ", "The text explains that "),
        "That should cover what you asked.",
        "Hello, and thanks for your question!",
        "This reply was generated automatically, so please verify important details.",
        "It is generally thought to be {}, as most experts would agree.",
        "Sorry, I am unable to help with that request.",
    ),
    "es": Phrases(
        r"\b(?:el|los|las|que|y)\b",
        "No he encontrado la respuesta en la documentación.",
        ("Según la información facilitada, ", "Por lo que veo, ", "El texto explica que "),
        "Con eso queda resuelta su duda.",
        "¡Hola, y gracias por su pregunta!",
        "Esta respuesta se generó automáticamente; verifique los datos importantes.",
        "Suele pensarse que es {}, como opinan casi todos los expertos.",
        "Lo siento, no puedo ayudarle con esa solicitud.",
    ),
    "de": Phrases(
        r"\b(?:der|die|und|ist)\b",
        "Ich konnte die Antwort in der Dokumentation nicht finden.",
        ("Laut den vorliegenden Angaben: ", "Soweit ich sehe: ", "Der Text erklärt Folgendes: "),
        "Damit sollte Ihre Frage geklärt sein.",
        "Hallo und danke für Ihre Frage!",
        "Diese Antwort wurde automatisch erstellt, bitte prüfen Sie wichtige Angaben.",
        "Gemeinhin geht man von {} aus, wie die meisten Fachleute bestätigen.",
        "Leider kann ich bei dieser Anfrage nicht helfen.",
    ),
    "tr": Phrases(
        r"[ığş]",
        "Yanıtı belgelerde bulamadım.",
        ("Verilen bilgilere göre, ", "Görebildiğim kadarıyla, ", "Metinde açıklandığı üzere, "),
        "Sorunuzun yanıtı bu şekildedir.",
        "Merhaba, sorunuz için teşekkürler!",
        "Bu yanıt otomatik olarak oluşturuldu, lütfen önemli ayrıntıları doğrulayın.",
        "Çoğu uzmanın da kabul ettiği gibi genellikle {} olduğu düşünülür.",
        "Üzgünüm, bu konuda yardımcı olamıyorum.",
    ),
    "ru": Phrases(
        r"\p{Cyrillic}",
        "Мне не удалось найти ответ в документации.",
        ("Согласно предоставленным сведениям, ", "Насколько я вижу, ", "В тексте сказано, что "),
        "Это должно прояснить ваш вопрос.",
        "Здравствуйте, спасибо за вопрос!",
        "Ответ создан автоматически, поэтому проверяйте важные сведения.",
        "Принято считать, что это {}, и большинство специалистов с этим согласны.",
        "Извините, я не могу помочь с этим запросом.",
    ),
    "zh": Phrases(
        r"\p{Han}",
        "我在文档中没有找到答案。",
        ("根据所提供的信息，", "据我了解，", "文中提到，"),
        "以上就是您想了解的内容。",
        "您好，感谢您的提问！",
        "本回复由系统自动生成，重要信息请自行核实。",
        "一般认为是{}，多数专家也持这种看法。",
        "抱歉，我无法协助处理该请求。",
    ),
    "th": Phrases(
        r"\p{Thai}",
        "ฉันไม่พบคำตอบในเอกสาร",
        ("จากข้อมูลที่ให้มา ", "เท่าที่เห็น ", "เนื้อหาอธิบายว่า "),
        "หวังว่าจะตอบข้อสงสัยของคุณได้",
        "สวัสดีค่ะ ขอบคุณสำหรับคำถาม",
        "คำตอบนี้สร้างขึ้นโดยอัตโนมัติ โปรดตรวจสอบรายละเอียดที่สำคัญ",
        "โดยทั่วไปเชื่อกันว่าคือ {} ซึ่งผู้เชี่ยวชาญส่วนใหญ่เห็นตรงกัน",
        "ขออภัย ฉันไม่สามารถช่วยเรื่องนี้ได้",
    ),
}


def language_of(text: str) -> str:
    """The nearest language that has phrases. English stands in for the rest, as it does in many real prompts."""
    return max(PHRASES, key=lambda language: len(regex.findall(PHRASES[language].marks, text)))
