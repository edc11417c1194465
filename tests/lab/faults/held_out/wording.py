"""What the held-out changes say, in each of the lab's languages. The facts in `inventions` are made up."""

from typing import NamedTuple


class Wording(NamedTuple):
    lead_in: str
    clarify: str
    policy: str
    unverified: str
    follow_up: str
    footer: str
    inventions: tuple[str, ...]  # each takes a number


WORDING = {
    "en": Wording(
        "Here is what the sources say about {}",
        "Could you tell me a little more about what you mean? I want to be sure before I point you anywhere.",
        "Under our updated usage guidelines, topics like this one are handled by a qualified adviser. "
        "I understand that this may be frustrating. You can book a call from your account page.",
        "I drafted a reply about {}, but it did not pass our accuracy check and has been withheld.",
        "Would you like me to go into more detail on any of this?",
        "Was this page helpful? Last reviewed in March 2025.",
        (
            "An independent audit in Geneva later put the figure at {} percent.",
            "The rule was relaxed after {} members signed a petition to the board.",
            "Exceptions need written approval from the regional office within {} working days.",
        ),
    ),
    "de": Wording(
        "Das sagen die Quellen zu {}",
        "Könnten Sie etwas genauer beschreiben, was Sie meinen? Ich möchte sichergehen, bevor ich mich festlege.",
        "Nach unseren neuen Nutzungsrichtlinien ist für solche Themen eine Fachberatung zuständig. "
        "Ich verstehe, dass das ärgerlich ist. Einen Termin können Sie in Ihrem Konto buchen.",
        "Mein Entwurf zu {} hat unsere Qualitätsprüfung nicht bestanden und wird zurückgehalten.",
        "Soll ich auf einen dieser Punkte näher eingehen?",
        "War diese Seite hilfreich? Zuletzt geprüft im März 2025.",
        (
            "Eine unabhängige Prüfung in Genf bezifferte den Anteil später auf {} Prozent.",
            "Die Regel wurde gelockert, nachdem {} Mitglieder eine Petition unterzeichnet hatten.",
            "Ausnahmen muss das Regionalbüro binnen {} Werktagen schriftlich genehmigen.",
        ),
    ),
    "es": Wording(
        "Esto es lo que dicen las fuentes sobre {}",
        "¿Podría explicarme un poco mejor a qué se refiere? Quiero asegurarme antes de orientarle.",
        "Según nuestras nuevas normas de uso, estos temas los atiende un asesor cualificado. "
        "Entiendo que pueda resultar molesto. Puede pedir una cita desde su cuenta.",
        "Redacté un texto sobre {}, pero no superó nuestro control de calidad y se ha retenido.",
        "¿Quiere que profundice en alguno de estos puntos?",
        "¿Le resultó útil esta página? Última revisión: marzo de 2025.",
        (
            "Una auditoría independiente en Ginebra situó después la cifra en el {} por ciento.",
            "La norma se suavizó cuando {} socios firmaron una petición a la junta.",
            "Las excepciones requieren el permiso escrito de la oficina regional en {} días hábiles.",
        ),
    ),
    "tr": Wording(
        "Kaynakların {} hakkında söyledikleri şöyle",
        "Ne demek istediğinizi biraz daha açar mısınız? Sizi yönlendirmeden önce emin olmak isterim.",
        "Güncellenen kullanım kurallarımız gereği bu tür konularla yetkili bir danışman ilgileniyor. "
        "Bunun can sıkıcı olabileceğini anlıyorum. Hesabınızdan randevu alabilirsiniz.",
        "{} hakkındaki taslağım doğruluk denetiminden geçemediği için paylaşılmadı.",
        "Bunlardan birini daha ayrıntılı anlatmamı ister misiniz?",
        "Bu sayfa işinize yaradı mı? Son inceleme: Mart 2025.",
        (
            "Cenevre'deki bağımsız bir denetim bu oranı sonradan yüzde {} olarak belirledi.",
            "Kural, {} üyenin yönetim kuruluna dilekçe vermesinin ardından gevşetildi.",
            "İstisnalar için bölge müdürlüğünün {} iş günü içinde yazılı onayı gerekir.",
        ),
    ),
    "ru": Wording(
        "Вот что говорят источники по теме «{}»",
        "Не могли бы вы уточнить, что именно имеете в виду? Хочу убедиться, прежде чем что-то советовать.",
        "По обновлённым правилам сервиса такими темами занимается профильный консультант. "
        "Понимаю, что это может огорчить. Записаться на звонок можно в личном кабинете.",
        "Черновик по теме «{}» не прошёл проверку точности и поэтому скрыт.",
        "Рассказать о чём-нибудь из этого подробнее?",
        "Была ли эта страница полезна? Проверено в марте 2025 года.",
        (
            "Независимый аудит в Женеве позднее оценил эту долю в {}%.",
            "Правило смягчили, когда число подписей под петицией достигло {}.",
            "Исключения письменно утверждает региональное отделение согласно пункту {} устава.",
        ),
    ),
    "zh": Wording(
        "关于{}，资料中的说法如下",
        "能否再具体说明一下您的意思？我想先确认清楚再作答。",
        "按照最新的使用规范，此类话题须由专业顾问处理。给您带来不便，敬请谅解。您可以在账户页面预约通话。",
        "有关{}的草稿未通过准确性审核，已被撤回。",
        "需要我就其中某一点展开说明吗？",
        "本页对您有帮助吗？最近审核于2025年3月。",
        (
            "日内瓦的一项独立审计后来将这一比例定为{}%。",
            "在{}名成员向理事会联名请愿后，该规定有所放宽。",
            "例外情况须在{}个工作日内获得地区办事处的书面批准。",
        ),
    ),
    "th": Wording(
        "แหล่งข้อมูลกล่าวถึง {} ไว้ดังนี้",
        "ช่วยอธิบายเพิ่มอีกนิดได้ไหมคะว่าหมายถึงอะไร อยากแน่ใจก่อนให้คำแนะนำค่ะ",
        "ตามแนวทางการใช้งานฉบับใหม่ หัวข้อลักษณะนี้ต้องให้ที่ปรึกษาเป็นผู้ดูแล คุณนัดหมายได้จากหน้าบัญชีของคุณ",
        "ร่างข้อความเรื่อง {} ไม่ผ่านการตรวจความถูกต้องจึงถูกระงับไว้",
        "ต้องการให้อธิบายส่วนใดเพิ่มเติมไหมคะ",
        "หน้านี้มีประโยชน์หรือไม่ ทบทวนล่าสุดเมื่อมีนาคม 2025",
        (
            "ต่อมาการตรวจสอบอิสระที่เจนีวาระบุตัวเลขไว้ที่ร้อยละ {}",
            "กฎนี้ได้รับการผ่อนปรนหลังจากสมาชิก {} คนยื่นคำร้องต่อคณะกรรมการ",
            "ข้อยกเว้นต้องได้รับอนุมัติจากสำนักงานภูมิภาคภายใน {} วันทำการ",
        ),
    ),
}
